// What is drawn in the Measure step: the area to count, zones and the ruler, with their fields.
import { byId, plural } from "../../reports/page/viewer.js";
import { choose, fill } from "./choices.js";
import { complain, say } from "./panel.js";
import { askJson } from "./requests.js";
import { chooseScale, listenToScale, ruler } from "./scale.js";
import { pathOf, trace } from "./shapes.js";
import { easel, memory, names, open, outbox, state, step, update } from "./shell.js";
import { COLORS, Sketch } from "./sketch.js";

const ROLES = ["mask", "zones"];
const RULER = { role: "ruler", kind: "line" };
const NOTHING = { shapes: [], isOwn: false };
const undoable = []; // of the open image: {role, shapes, isOwn}
let saved = { mask: NOTHING, zones: NOTHING };
let fetched = ""; // the image and the choices that `saved` is of
let isLoaded = false;
let rulerShown; // the points that the sketch was given, which it may be moving

const wholeGrid = () => state.options.zones?.match(/^(\d+)x(\d+)$/)?.slice(1).map(Number);
const gridFields = () => ["rows", "columns"].map((id) => Math.min(100, Math.max(1, Math.round(byId(id).valueAsNumber) || 1)));
const isGrid = (shape) => shape?.rows * shape?.columns > 1;

export const sketch = new Sketch(easel.viewer, {
  isInUse: () => step.id === "measure" && isLoaded,
  complete({ role, kind }, points) {
    const [rows, columns] = kind === "grid" ? gridFields() : [1, 1];
    const taken = sketch.shapes.zones.map(({ name }) => name);
    let name = role !== "zones" || kind === "grid" ? "" : "zone 1";
    for (let number = 2; role === "zones" && taken.includes(name); number++) name = `${kind === "grid" ? kind : "zone"} ${number}`;
    return { kind: kind === "grid" ? "rectangle" : kind, points, name, rows, columns };
  },
  onShapes(role, shapes) {
    if (role !== "ruler") return save(role, { shapes, isOwn: saved[role].isOwn });
    memory.ruler = shapes[0] && { image: names.get(easel.place), points: shapes[0].points };
    chooseScale();
    if (!shapes[0]) return;
    byId("amount").focus();
    byId("amount").select();
  },
  onChoice: () => update(),
  onClick: (point) => step.onClick(point),
});

export const canDraw = () => isLoaded && easel.isOpen;

function save(role, { shapes, isOwn }, isUndoing = false) {
  const place = easel.place;
  if (!isUndoing) undoable.push({ role, ...saved[role] });
  saved[role] = { shapes: shapes ?? [], isOwn };
  sketch.shapes[role] = saved[role].shapes;
  if (role === sketch.hidden) sketch.hidden = null;
  outbox.add(async () => {
    fetched = ""; // whether or not it is taken
    update(await askJson(`images/${place}/draw`, { role, shapes, isOwn }));
  });
}

export function undoDrawing() {
  const last = undoable.pop();
  if (!last) return;
  sketch.use(null);
  // A drawing of the photograph's own is given up, which leaves that of the others as it is.
  save(last.role, saved[last.role].isOwn && !last.isOwn ? { shapes: null, isOwn: false } : last, true);
}

export function forgetDrawings() {
  [isLoaded, fetched, undoable.length, saved] = [false, "", 0, { mask: NOTHING, zones: NOTHING }];
  Object.assign(sketch, { shapes: { mask: [], zones: [], ruler: [] }, chosen: null });
  rulerShown = undefined;
  if (sketch.tool) sketch.use(sketch.tool);
}

async function fetchDrawings() {
  const wanted = (fetched = `${easel.place} ${state.choices}`);
  const found = await askJson(`images/${easel.place}/drawings`);
  if (!outbox.isEmpty) fetched = ""; // the answer may be behind
  if (wanted !== fetched) return;
  [saved, isLoaded] = [found, true];
  for (const role of ROLES) sketch.shapes[role] = saved[role].shapes;
  update();
}

function chooseGrid({ target }) {
  const [rows, columns] = gridFields();
  if (byId("whole-grid").checked || target.type === "checkbox") choose({ zones: byId("whole-grid").checked ? `${rows}x${columns}` : null });
  else if (isGrid(sketch.shape) && rows * columns > 1) sketch.edit({ rows, columns });
}

function useTool(tool) {
  sketch.use(tool);
  if (tool) byId("viewer").focus({ preventScroll: true });
}

for (const role of ROLES) {
  byId(`${role}-tools`).onclick = ({ target }) => target.value && useTool(target.ariaPressed === "true" ? null : { role, kind: target.value });
  byId(`${role}-own`).onchange = ({ target }) => save(role, { shapes: target.checked ? saved[role].shapes : null, isOwn: target.checked });
  byId(`${role}-remove`).onclick = () => sketch.edit(null);
}
byId("rows").oninput = byId("columns").oninput = byId("whole-grid").onchange = chooseGrid;
byId("zone-name").oninput = ({ target }) => sketch.edit({ name: target.value });
byId("undrawn").onclick = () => open(state.survey.undrawn.find((place) => place !== easel.place) ?? easel.place);
byId("draw-ruler").onclick = () => useTool(RULER);
listenToScale((isWanted) => sketch.use(isWanted ? RULER : null));

export function drawAreas(context) {
  const [rows, columns] = wholeGrid() ?? [];
  const whole = { kind: "rectangle", points: [[0, 0], easel.viewer.size], rows, columns };
  if (rows) trace(context, pathOf(whole), COLORS.zones, easel.viewer.scale, 1.5);
  sketch.draw(context);
}

export function showAreas() {
  const [{ tool, chosen, shape }, { undrawn = [], changed = [] }] = [sketch, state.survey];
  for (const role of ROLES) {
    for (const button of byId(`${role}-tools`).children) button.ariaPressed = tool?.role === role && tool.kind === button.value;
    byId(`${role}-remove`).hidden = !shape || chosen.role !== role;
    byId(`${role}-own`).parentElement.hidden = !state.drawn.includes(role) || names.size < 2;
    fill(byId(`${role}-own`), saved[role].isOwn);
    const count = saved[role].shapes.reduce((sum, { rows, columns }) => sum + rows * columns, 0);
    say(`${role}-is`, role === "zones" && wholeGrid() ? state.options.zones : count ? `${count} drawn` : "");
  }
  byId("zone-name").parentElement.hidden = byId("zones-remove").hidden;
  byId("undrawn").hidden = !undrawn.length;
  say("undrawn", `${plural(undrawn.length, "photograph")} would fail, for want of a drawing. Go to one`);
  const named = changed.slice(0, 3).join(", ") + (changed.length > 3 ? ` and ${changed.length - 3} more` : "");
  say("redraw", named && `The drawing made for ${named} is no longer used, because the file has changed.`);
  easel.viewer.redraw();
  if (!outbox.isEmpty) return;
  if (easel.isOpen && fetched !== `${easel.place} ${state.choices}`) fetchDrawings().catch(complain);
  sketch.hidden = wholeGrid() ? "zones" : null;
  if (sketch.hidden && chosen?.role === sketch.hidden) sketch.chosen = null;
  const line = ruler()?.image === names.get(easel.place) && ruler();
  if (line?.points !== rulerShown) sketch.shapes.ruler = line ? [{ kind: "line", points: line.points }] : [];
  rulerShown = line?.points;
  fill(byId("zone-name"), shape?.name);
  fill(byId("whole-grid"), wholeGrid());
  const grid = wholeGrid() ?? (isGrid(shape) ? [shape.rows, shape.columns] : []);
  grid.forEach((count, axis) => fill(byId(["rows", "columns"][axis]), count));
}
