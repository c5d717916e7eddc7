// What all the steps share: the server's state, the open image, the tabs and the keys.
// The server does all the segmenting, and holds the one copy of the work.
import { byId, element, naturally, plural } from "../../reports/page/viewer.js";
import { Easel } from "./easel.js";
import { Outbox } from "./outbox.js";
import { complain, enable, hideMessage, press, say } from "./panel.js";
import { askJson } from "./requests.js";

const POLLING = 500;

/** What this tab remembers over a reload, or a visit to the gallery. */
export const memory = { modes: {}, ...JSON.parse(sessionStorage.getItem(location.pathname)) };
export let state = await askJson("state");
/** The images' names, by place. */
export let names = new Map();
/** The step whose tab is open. */
export let step = null;
let parts = [];
let listing = -1;
let isLost = false;

export const easel = new Easel({
  sight: () => ({ mode: memory.mode, shade: null, showsStrokes: byId("strokes").checked, ...step.sight?.() }),
  draw: (context) => step.draw?.(context),
  onView: (view) => {
    tell("onView", view);
    update(view.state);
  },
  onError: complain,
});
easel.viewer.onPress = (event) => step.onPress?.(event) ?? null;

export const outbox = new Outbox({ onChange: () => update(), onSent: hideMessage, onError: complain });

function tell(hook, ...values) {
  parts.forEach((part) => part[hook]?.(...values));
}

/** Show the server's latest state, or the same one again. */
export function update(latest = state) {
  if (latest.version < state.version) return;
  state = latest;
  tell("update");
  const painted = new Set(state.painted);
  for (const option of byId("image").options) {
    const place = Number(option.value);
    const text = `${painted.has(place) ? "✓ " : ""}${names.get(place)}`;
    if (option.textContent !== text) option.textContent = text;
  }
  say("hint", byId("unreadable").hidden ? step.hint() : "Go on to another image.");
  const warnings = [...state.problems, ...state.notices];
  say("problems", warnings.join("\n"));
  byId("problems").hidden = !warnings.length;
  showSaving();
  press("views", memory.mode);
  byId("tabs").querySelector("[value=measure]").disabled = !state.hasModel;
  byId("tabs").querySelector("[value=check]").disabled = !state.hasModel || !outbox.isEmpty;
  const at = byId("image").selectedIndex;
  enable({ previous: at > 0, next: at < names.size - 1 });
}

function showSaving() {
  const unsaved = outbox.refused + (outbox.isStuck ? outbox.strokes : 0);
  const failed = `${plural(unsaved, "stroke")} not saved${outbox.isStuck ? "; trying again" : ""}`;
  say("saved", unsaved ? failed : outbox.isEmpty ? "All saved" : "Saving…");
  byId("saved").className = unsaved ? "warning" : "faint";
  byId("discard").hidden = !unsaved;
}

export async function open(place) {
  if (!names.has(place)) return;
  byId("image").value = place;
  memory.image = encodeURIComponent(names.get(place));
  history.replaceState(null, "", `#${memory.image}`);
  tell("onOpen");
  await easel.open(place);
  update();
}

function turn(way) {
  const option = byId("image").options[byId("image").selectedIndex + way];
  if (option) open(Number(option.value));
}

/** If the open image's file has changed or gone, the one that has its name is opened, or else the first. */
async function listImages() {
  const wanted = state.listing;
  const images = await askJson("images");
  [names, listing] = [new Map(images), wanted];
  const sorted = images.toSorted(([, a], [, b]) => naturally(a, b));
  byId("image").replaceChildren();
  sorted.forEach(([place, name]) => byId("image").append(new Option(name, place)));
  const [place] = images.find(([, name]) => encodeURIComponent(name) === memory.image) ?? sorted[0];
  if (names.has(easel.place)) byId("image").value = easel.place;
  else open(place);
  update();
}

function useView(mode) {
  memory.mode = memory.modes[step.id] = mode;
  easel.refresh();
  update();
}

function useStep(wanted) {
  if (wanted.address) return location.assign(wanted.address);
  step?.leave?.();
  step = wanted;
  memory.step = step.id;
  memory.mode = memory.modes[step.id] ?? step.views[0];
  for (const button of byId("views").children) button.hidden = !step.views.includes(button.value);
  byId("strokes").parentElement.hidden = step.sight?.().showsStrokes === false;
  for (const panel of document.querySelectorAll(".step")) panel.hidden = panel.id !== step.id;
  press("tabs", step.id);
  easel.changeStep();
  update();
}

async function poll() {
  try {
    const asked = performance.now();
    update(await askJson("state"));
    if (listing !== state.listing) await listImages();
    easel.follow(state.version);
    tell("onPoll", asked);
    if (isLost) hideMessage();
    isLost = false;
  } catch (error) {
    isLost = true;
    complain(error);
    tell("onLost");
  }
  setTimeout(poll, POLLING);
}

const keys = {
  v: () => useView(step.views[(step.views.indexOf(memory.mode) + 1) % step.views.length]),
  h: () => byId("strokes").click(),
  pageup: () => turn(-1),
  pagedown: () => turn(1),
};

/** As "b", "pageup" or "ctrl+shift+z". Ctrl with Alt is AltGr, which types brackets on many keyboards. */
function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const isCommand = (ctrlKey || metaKey) && !altKey;
  return `${isCommand ? `ctrl+${shiftKey ? "shift+" : ""}` : ""}${key.toLowerCase()}`;
}

function onKey(event) {
  const [name, { target }] = [nameOf(event), event];
  if (target.matches("input[type=text], input[type=number]") || document.querySelector("dialog[open]")) return;
  if (target.matches("select") && !name.startsWith("ctrl+")) return;
  if (name === " " && target.matches("button, summary, [type=checkbox]")) return;
  const action = step.keys?.[name] ?? keys[name];
  if (!action) return;
  event.preventDefault();
  action();
  easel.viewer.redraw();
}

/**
 * A step has a `title`, the `id` of its panel in paint.html, its `views`, and hint(). While its tab is open, it may give
 * `keys`, sight(), draw(context) and onPress(event); leave() tells it when the tab is left.
 * Its sight() may name another `route` for the view, with more of a `body`, and the `picture` to make of the answer.
 * Steps and `others` may have update(), onView(view), onOpen(), onPoll(timeAsked) and onLost(), which are always called.
 */
export function start(steps, others) {
  parts = [...steps, ...others];
  byId("tabs").append(...steps.map((each) => element("button", { value: each.id, onclick: () => useStep(each) }, each.title)));
  byId("previous").onclick = keys.pageup;
  byId("next").onclick = keys.pagedown;
  byId("image").onchange = () => turn(0);
  byId("views").onclick = ({ target }) => target.value && useView(target.value);
  byId("strokes").onchange = () => easel.viewer.redraw();
  byId("message").onclick = hideMessage;
  byId("discard").onclick = () => {
    outbox.discard();
    hideMessage();
  };
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => outbox.strokes && event.preventDefault());
  addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, JSON.stringify(memory)));
  memory.image = location.hash.slice(1) || memory.image;
  useStep(steps.find(({ id }) => id === memory.step) ?? steps[0]);
  poll();
}
