// The paint page's controls. The server does all the segmenting, and holds the one copy of the work.
import { byId, naturally } from "../../reports/page/viewer.js";
import { Easel } from "./easel.js";
import { hintFor, press, say, showAdvice, showClasses, showRun } from "./panel.js";
import { Pen } from "./pen.js";
import { askJson } from "./requests.js";

const POLLING = 500;
const MODES = [...byId("views").children].map((button) => button.value);

const [names, firstState] = await Promise.all([askJson("images"), askJson("state")]);
const options = names.map((name, place) => new Option(name, place));
const [undoable, redoable] = [[], []]; // this tab's changes
let state = firstState;
let shares = null;
let chosen = 0;
let mode = "classes";
let queue = Promise.resolve();
let isLost = false;

const easel = new Easel({
  sight: () => ({ mode, shade: { probability: chosen, doubt: "doubt" }[mode] ?? null }),
  drawPen: (context) => pen.draw(context),
  onView: (view) => {
    shares = view.found?.shares;
    update(view.state);
  },
  onError: complain,
});
const pen = new Pen(easel, {
  paint: () => ({ label: chosen, color: state.classes[chosen].color }),
  save: ({ points, width, label, place }) => {
    const send = easel.change("stroke", { points: points.flat(), width, label });
    return inTurn(async () => {
      undoable.push({ place, change: await send() });
      redoable.length = 0;
    });
  },
});

function complain(error) {
  Object.assign(byId("message"), { hidden: false, textContent: error.message });
}

/** Changes reach the server in the order in which they were made. */
function inTurn(action) {
  const attempt = async () => {
    say("saved", "Saving…");
    try {
      await action();
      byId("message").hidden = true;
      say("saved", "All saved");
    } catch (error) {
      complain(error);
      say("saved", "Not saved");
    }
    update();
  };
  return (queue = queue.then(attempt));
}

const leastSure = () => state.advice.leastSure.find((place) => place !== easel.place);

function update(latest = state) {
  if (latest.version < state.version) return;
  state.painted.forEach((place) => latest.painted.includes(place) || (options[place].text = names[place]));
  latest.painted.forEach((place) => options[place].text === names[place] && (options[place].text = `✓ ${names[place]}`));
  state = latest;
  chosen = Math.min(chosen, state.classes.length - 1);
  showClasses(state.classes, shares, { onChoose: choose, onRename: nameClass });
  showAdvice(state, names.length);
  say("hint", byId("unreadable").hidden ? hintFor(state, chosen, mode, names.length) : "Go on to another image.");
  say("cutout", `Save a cut-out of “${state.classes[chosen].name}”`);
  press("classes", chosen);
  press("views", mode);
  press("tools", pen.tool);
  byId("viewer").classList.toggle("painting", pen.tool !== "move");
  byId("remove").hidden = state.classes.length <= 2;
  const at = byId("image").selectedIndex;
  const usable = {
    undo: undoable.length,
    redo: redoable.length,
    run: state.hasModel,
    cutout: state.hasModel && easel.isOpen,
    "least-sure": leastSure() !== undefined,
    previous: at > 0,
    next: at < names.length - 1,
  };
  for (const [id, isUsable] of Object.entries(usable)) byId(id).disabled = !isUsable;
}

function choose(label) {
  if (label >= state.classes.length) return;
  chosen = label;
  if (mode === "probability") easel.refresh();
  useTool("brush");
}

function useTool(tool) {
  pen.tool = tool;
  update();
}

function useView(wanted) {
  mode = wanted;
  easel.refresh();
  update();
}

function nameClass(label, name) {
  return inTurn(async () => {
    try {
      update(await askJson("classes", { label, name }));
      easel.follow(state.version);
    } finally {
      const field = byId("classes").children[label]?.querySelector("input");
      if (field) field.value = state.classes[label].name;
    }
  });
}

async function removeClass() {
  const { name, isPainted } = state.classes[chosen];
  if (isPainted && !confirm(`Remove “${name}” and its strokes on every image? This cannot be undone.`)) return;
  undoable.length = redoable.length = 0;
  shares = null;
  await nameClass(chosen, null);
}

async function open(place) {
  shares = null;
  byId("image").value = place;
  history.replaceState(null, "", `#${encodeURIComponent(names[place])}`);
  say("cut", "");
  await easel.open(place);
  update();
}

function step(way) {
  const option = byId("image").options[byId("image").selectedIndex + way];
  if (option) open(Number(option.value));
}

function takeBack(from, to) {
  inTurn(async () => {
    if (!from.length) return;
    const { place, change } = from.pop();
    if (place !== easel.place) await open(place);
    to.push({ place, change: await easel.change("undo", { change })() });
  });
}

function followRun() {
  if (!byId("running").open) return;
  showRun(state.run);
  if (state.run.isRunning) return;
  byId("running").close();
  if (state.run.error) complain(new Error(state.run.error));
  else location.assign(names.length > 1 ? "results/index.html" : `results/overview/${encodeURIComponent(names[0])}.png`);
}

async function poll() {
  try {
    const wasRunning = byId("running").open; // an answer from before the run must not end it
    update(await askJson("state"));
    easel.follow(state.version);
    if (wasRunning) followRun();
    if (isLost) byId("message").hidden = true;
    isLost = false;
  } catch (error) {
    isLost = true;
    complain(error);
  }
  setTimeout(poll, POLLING);
}

const clicks = {
  previous: () => step(-1),
  next: () => step(1),
  "least-sure": () => open(leastSure()),
  undo: () => takeBack(undoable, redoable),
  redo: () => takeBack(redoable, undoable),
  views: ({ target }) => target.value && useView(target.value),
  tools: ({ target }) => target.value && useTool(target.value),
  remove: removeClass,
  add: async () => {
    await nameClass(null, null);
    choose(state.classes.length - 1);
    byId("classes").lastChild.querySelector("input").focus();
  },
  cutout: () =>
    inTurn(async () => say("cut", `Saved ${(await askJson(`images/${easel.place}/cutout`, { label: chosen })).path}`)),
  run: () =>
    inTurn(async () => {
      update(await askJson("run", {}));
      byId("running").showModal();
      followRun();
    }),
  stop: () => askJson("stop", {}).catch(complain),
  message: () => (byId("message").hidden = true),
};
for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
byId("image").onchange = () => step(0);

const keys = {
  b: () => useTool("brush"),
  e: () => useTool("eraser"),
  m: () => useTool("move"),
  v: () => useView(MODES[(MODES.indexOf(mode) + 1) % MODES.length]),
  n: () => byId("least-sure").click(),
  "[": () => byId("size").stepDown(4),
  "]": () => byId("size").stepUp(4),
  pageup: clicks.previous,
  pagedown: clicks.next,
};

function actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, target }) {
  const letter = key.toLowerCase();
  if (target.matches("input[type=text]") || byId("running").open) return null;
  if ((ctrlKey || metaKey) && !altKey) return { z: shiftKey ? clicks.redo : clicks.undo, y: clicks.redo }[letter];
  if (target.matches("select")) return null;
  if (key === " " && !target.matches("button, summary")) return () => (pen.isMoving = true);
  return /^[1-9]$/.test(key) ? () => choose(key - 1) : keys[letter];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
  easel.viewer.redraw();
});
for (const type of ["keyup", "blur"]) addEventListener(type, () => (pen.isMoving = false));
addEventListener("beforeunload", (event) => pen.isSaved || event.preventDefault());

options.toSorted((a, b) => naturally(a.text, b.text)).forEach((option) => byId("image").append(option));
update();
open(Math.max(0, names.findIndex((name) => `#${encodeURIComponent(name)}` === location.hash)));
poll();
