// The Measure step: the open photograph's figures, which are those that the run will write, and a clicked object's row.
import { byId, element, percent } from "../../reports/page/viewer.js";
import { canDraw, drawAreas, forgetDrawings, showAreas, sketch, undoDrawing } from "./areas.js";
import { showChoices } from "./choices.js";
import { kindColor, measuredPicture } from "./overlays.js";
import { complain, say } from "./panel.js";
import { ask } from "./requests.js";
import { showScale } from "./scale.js";
import { trace } from "./shapes.js";
import { easel, outbox, state, step } from "./shell.js";

const TAB = String(Math.random()); // the server drops the work for an image that this tab has left
const REACH = 8; // on the screen: a click this near to an object finds it
const FIRST_ROWS = ["id", "of", "zone", "area", "pixels", "length", "width", "circularity", "solidity"];
const TOOL_HINTS = {
  line: "Drag along the ruler, from one mark to another that is far from it. Then type that length.",
  circle: "Drag across the circle, from one side to the opposite one.",
  rectangle: "Drag from one corner to the opposite one.",
  grid: "Drag from one corner of the whole grid to the opposite one.",
  polygon: "Click each corner, and then the first one again. Esc gives up.",
};
let view = null; // the last answer for the open image
let choices = state.choices;
let clicked = null; // {point, outline}

const isCurrent = () => view?.choices === state.choices && view.version === state.version && outbox.isEmpty;
const digitsOf = (value) => (value < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
const figure = (value) => (typeof value === "number" ? value.toLocaleString(undefined, digitsOf(value)) : String(value ?? ""));
const squared = (unit) => (unit === "px" ? unit : `${unit}²`);
const countOf = ({ count, rejected }) => `${figure(count)}${rejected ? ` (${figure(rejected)} rejected)` : ""}`;

function showFigures() {
  const { classes = [], objects = [], notices = [], error, unit, pixel_area } = view?.figures ?? {};
  [...byId("shares").children].forEach((row, label) => {
    const [[area, share], found] = [row.querySelectorAll("output"), classes[label]];
    area.value = found?.unit ? `${figure(found.area)} ${squared(unit)}` : "";
    share.value = typeof found?.share === "number" ? percent(found.share) : "";
  });
  [...byId("kinds").children].forEach((row, at) => {
    row.lastChild.value = objects[at] ? `Count: ${countOf(objects[at])}` : "";
    row.style.borderColor = objects[at] ? kindColor(at) : "";
  });
  const unsure = classes[state.classes.length];
  say("unsure", unsure ? `Unsure: ${percent(unsure.share)}` : "");
  say("scale-is", unit ? `${figure(Math.sqrt(pixel_area))} ${unit} a pixel` : "");
  say("limits-in", byId("conditions").children.length ? `Sizes are in ${unit ?? "pixels"}. Rejected objects are blue.` : "");
  say("remarks", (error ? [error] : notices).map((text) => text.replace(/^./, (letter) => letter.toUpperCase())).join("\n"));
  byId("measure").ariaBusy = !isCurrent();
}

function cellText(name, row) {
  if (name.startsWith("share_")) return percent(row[name]);
  if (name === "area") return `${figure(row.area)} ${squared(row.unit)}`;
  return figure(row[name]) + (["length", "width", "perimeter", "diameter"].includes(name) ? ` ${row.unit}` : "");
}

function tableOf(title, pairs) {
  const rows = pairs.map(([name, text]) => element("tr", {}, element("th", {}, name), element("td", {}, text)));
  return element("table", {}, element("caption", {}, title), ...rows);
}

function objectTable({ row: pairs, fails }) {
  const row = Object.fromEntries(pairs);
  const isShare = (name) => name.startsWith("share_") && row.of.includes("+") && row[name] > 0;
  const names = new Set([...FIRST_ROWS.filter((name) => name in row), ...Object.keys(row).filter(isShare), ...Object.keys(row)]);
  ["id", "of", "unit"].forEach((name) => names.delete(name));
  const title = fails.length ? `${row.of}, rejected by ${fails.join(" and ")}` : `${row.of} ${row.id}`;
  return tableOf(title, [...names].map((name) => [name, cellText(name, row)]));
}

function zoneTable(pairs) {
  const rows = pairs.map(Object.fromEntries);
  const shares = rows.map((row) => [row.name, `${row.share === null ? "" : `${percent(row.share)}, `}${cellText("area", row)}`]);
  const counts = pairs[0].filter(([name]) => name.startsWith("count_")).map(([name, count]) => [name, figure(count)]);
  return tableOf(`Zone: ${rows[0].zone}`, [...shares, ...counts]);
}

function closeRows() {
  clicked = null;
  byId("rows-card").hidden = true;
  easel.viewer.redraw();
}

async function showRows(point) {
  const own = (clicked = { point });
  const answer = await ask(`images/${easel.place}/rows`, { x: point[0], y: point[1], reach: REACH / easel.viewer.scale });
  const { objects = [], zones = [] } = answer.status === 200 ? await answer.json() : {};
  if (own !== clicked) return;
  own.outline = new Path2D(objects.flatMap(({ rings }) => rings.map((ring) => `M${ring.join(" ")}`)).join(""));
  byId("clicked").replaceChildren(...zones.map(zoneTable), ...objects.map(objectTable));
  byId("rows-card").hidden = !objects.length && !zones.length;
  byId("rows-card").classList.toggle("left", point[0] > easel.viewer.centre[0]);
  easel.viewer.redraw();
}
byId("close-rows").onclick = closeRows;

function hint() {
  if (!state.hasModel) return state.isResumed ? "Paint at least two classes first." : "Opening your work…";
  if (sketch.tool) return TOOL_HINTS[sketch.tool.kind];
  if (!isCurrent()) return "Measuring…";
  const { error, objects, zones } = view.figures;
  if (error) return `This photograph would fail: ${error}.`;
  if (objects) return `${objects.map((kind) => `${kind.of}: ${countOf(kind)}`).join("; ")}. Click an object to see its row. If outlines are off, paint closer to the edges.`;
  return zones ? "Click a zone to see its shares." : "Untick a class to leave it out of the shares, or tick one to count it. Then run the folder.";
}

export const measureStep = {
  id: "measure",
  title: "Measure",
  views: ["outlines", "classes", "photo"],
  hint,
  sight: () => ({ route: "measured", body: { tab: TAB }, showsStrokes: false, picture: measuredPicture }),
  draw(context) {
    drawAreas(context);
    if (clicked?.outline) trace(context, clicked.outline, "#fff", easel.viewer.scale, 3);
  },
  onPress: (event) => (canDraw() ? sketch.press(event) : null),
  onClick: (point) => view?.found && showRows(point).catch(complain),
  onOpen() {
    view = null;
    closeRows();
    forgetDrawings();
  },
  onView(latest) {
    if (!latest.figures) return;
    const isNew = latest.choices !== view?.choices || latest.version !== view.version;
    view = latest;
    if (isNew && clicked && view.found) showRows(clicked.point).catch(complain);
    else if (isNew) closeRows();
  },
  leave() {
    closeRows();
    sketch.use(null);
  },
  keys: {
    escape: () => (sketch.tool || sketch.chosen ? sketch.use(null) : closeRows()),
    delete: () => sketch.edit(null),
    backspace: () => sketch.edit(null),
    "ctrl+z": undoDrawing,
  },
  update() {
    byId("viewer").classList.toggle("drawing", Boolean(sketch.tool));
    if (step !== measureStep) return;
    byId("measure").inert = !state.hasModel;
    if (choices !== state.choices) easel.refresh();
    choices = state.choices;
    if (outbox.isEmpty) showChoices();
    if (outbox.isEmpty) showScale();
    showAreas();
    showFigures();
  },
};
