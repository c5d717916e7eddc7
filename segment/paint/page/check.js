// The Check page: one marked pixel at a time, and one key for its class.
import { Viewer, byId, drawOver, element } from "../../reports/page/viewer.js";
import { complain, enable, hideMessage, press, say } from "./panel.js";
import { askJson } from "./requests.js";
import { trace } from "./shapes.js";

const KEYS = "123456789abcdefghijklmnopqrstuvwyz";
const UNKNOWN_KEY = "x";
const PIXELS_ACROSS = 48; // in the enlarged pane
const AHEAD = 3; // points whose pictures are decoded before they are shown

let state = { classes: [], answers: [], shares: [] };
let place = 0;
let shown = null; // the point that is on the screen, unless it is still loading
let unsaved = [];
const points = new Map();
const [near, around] = ["near", "around"].map((id) => new Viewer(byId(id), [draw]));

function draw(context) {
  if (!shown) return;
  shown.pictures.forEach(({ picture, box }) => drawOver(context, picture, box));
  // The mark stops short of the pixel, so as not to hide it.
  const unit = devicePixelRatio / context.getTransform().a;
  const [x, y] = shown.at.map((at) => at + 0.5);
  const gap = Math.max(0.5 + 2 * unit, 7 * unit);
  const mark = new Path2D();
  mark.rect(x - gap, y - gap, 2 * gap, 2 * gap);
  for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    mark.moveTo(x + dx * (gap + 14 * unit), y + dy * (gap + 14 * unit));
    mark.lineTo(x + dx * (gap + 40 * unit), y + dy * (gap + 40 * unit));
  }
  trace(context, mark, "#fff", 1 / unit, 1.5);
}

async function load(wanted) {
  const point = await askJson(`check/points/${wanted}`);
  for (const each of point.pictures) await (each.picture = element("img", { src: each.address })).decode();
  return point;
}

async function go(wanted) {
  const start = performance.now();
  [place, shown] = [wanted, null];
  for (const kept of points.keys()) if (Math.abs(kept - place) > AHEAD) points.delete(kept);
  for (let next = place; next < Math.min(place + AHEAD, state.answers.length); next++) {
    if (!points.has(next)) points.set(next, load(next).catch((error) => (points.delete(next), error)));
  }
  update();
  [near, around].forEach((viewer) => viewer.redraw());
  const point = await points.get(place);
  if (place !== wanted || !point) return;
  if (point instanceof Error) return complain(point);
  shown = point;
  const [left, top, width, height] = point.pictures[0].box;
  near.look(point.size, point.at.map((at) => at + 0.5), [PIXELS_ACROSS, PIXELS_ACROSS]);
  around.look(point.size, [left + width / 2, top + height / 2], [width, height]);
  update();
  requestAnimationFrame(() => performance.measure("point", { start })); // for the benchmark
}

/** The next point is shown at once. Answers are sent in order, and if one fails the page returns to it. */
function answer(choice) {
  if (!shown) return;
  hideMessage();
  state.answers[place] = choice;
  unsaved.push({ point: place, at: shown.at, name: state.classes[choice]?.name ?? null, choice });
  if (unsaved.length === 1) save();
  go(place + 1);
}

async function save() {
  try {
    while (unsaved.length) {
      const latest = await askJson("check/answer", unsaved[0]);
      unsaved.shift();
      unsaved.forEach(({ point, choice }) => (latest.answers[point] = choice));
      state = { ...state, ...latest };
      update();
    }
  } catch (error) {
    const [{ point }] = unsaved;
    unsaved.forEach((lost) => (state.answers[lost.point] = null));
    unsaved = [];
    go(point);
    complain(new Error(`The answer to point ${point + 1} is not saved. ${error.message}`));
  }
}

function update() {
  const [count, answered] = [state.answers.length, state.answers.filter((each) => each !== null).length];
  const isDone = place >= count;
  say("title", isDone ? `${answered} points checked` : `Point ${place + 1} of ${count}`);
  say("hint", isDone ? "This sentence is for a paper's methods." : "Press the key of the class that you see at the centre of the mark.");
  say("saved", unsaved.length ? "Saving…" : answered ? "All saved" : "");
  say("file", shown?.file ?? "");
  say("sentence", state.sentence);
  Object.assign(byId("progress"), { max: count, value: answered });
  byId("panes").hidden = isDone;
  byId("done").hidden = !isDone;
  byId("links").hidden = !state.sentence;
  byId("more").hidden = !state.hasMore;
  if (isDone && !unsaved.length) byId("plot").src = `check/files/checked.svg?${Date.now()}`;
  enable({ back: place > 0 });
  press("choices", state.answers[place]);
  state.shares.forEach(({ name, words, ends: [low, high] }, row) => {
    const [text, bar] = [...byId("shares").children].slice(2 * row);
    text.textContent = state.sentence ? `${name} ${words}` : name;
    Object.assign(bar.firstChild.style, { marginLeft: `${100 * low}%`, width: `${100 * (high - low)}%` });
  });
}

function choiceButton({ name, color }, choice, key) {
  const swatch = color ? [element("i")] : [];
  swatch.forEach((each) => (each.style.background = color));
  return element("button", { value: choice, onclick: () => answer(choice) }, element("kbd", {}, key.toUpperCase()), ...swatch, name);
}

/** Drawing the points labels every image, so the server answers with its progress until it is done. */
async function begin(action, body = {}) {
  try {
    let latest = await askJson(`check/${action}`, body);
    while (latest.progress) {
      say("hint", latest.progress);
      latest = await askJson("check/begin", {});
    }
    byId("painting").hidden = !latest.isPainting && !state.isPainting;
    byId("afresh").hidden = !latest.refusal;
    if (latest.refusal) return say("hint", latest.refusal);
    state = { ...state, ...latest };
    const choices = state.classes.map((each, choice) => choiceButton(each, choice, KEYS[choice] ?? ""));
    byId("choices").replaceChildren(...choices, choiceButton({ name: "Cannot tell" }, choices.length, UNKNOWN_KEY));
    byId("shares").replaceChildren(...state.shares.flatMap(() => [element("p"), element("div", {}, element("i"))]));
    go([...state.answers, null].indexOf(null));
  } catch (error) {
    complain(error);
  }
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // Some keyboards need Shift for their digits.
  const key = event.code.match(/^Digit([1-9])$/)?.[1] ?? event.key.toLowerCase();
  const choice = [UNKNOWN_KEY, "?"].includes(key) ? state.classes.length : KEYS.slice(0, state.classes.length).indexOf(key);
  if (key === "backspace") byId("back").click();
  else if (key.length === 1 && choice >= 0) answer(choice);
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
byId("back").onclick = () => go(place - 1);
byId("more").onclick = () => begin("more");
byId("afresh").onclick = () => begin("begin", { isAfresh: true });
byId("message").onclick = () => (shown ? hideMessage() : location.reload());
byId("gallery").onclick = (event) => {
  event.preventDefault();
  askJson("check/publish", {}).then(({ address }) => location.assign(address), complain);
};
byId("painting").onclick = (event) => {
  event.preventDefault();
  askJson("check/publish", {}).catch(() => {}).then(() => location.assign("./"));
};
begin("begin");
