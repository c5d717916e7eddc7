// The Paint step: the classes, the brush and undo. Classes go by their keys, which outlast any change to the list.
import { byId } from "../../reports/page/viewer.js";
import { enable, hintFor, press, say, showAdvice, showClasses } from "./panel.js";
import { Pen } from "./pen.js";
import { askJson } from "./requests.js";
import { easel, memory, names, open, outbox, state, step, update } from "./shell.js";

// This tab's changes: a stroke is {place, change}; a class is {key, action}, with the action that takes it back.
const [undoable, redoable] = [(memory.undoable ??= []), (memory.redoable ??= [])];
const OPPOSITE = { remove: "restore", restore: "remove" };
let shares = new Map();
memory.chosen ??= state.classes[0].key;

/** Nothing once it has been removed: the brush never passes to another class by itself. */
export const chosen = () => state.classes.find(({ key }) => key === memory.chosen);

const leastSure = () => state.advice.leastSure.find((place) => place !== easel.place && names.has(place));

const pen = new Pen(easel, {
  isInUse: () => step === paintStep,
  paint: () => chosen() && { label: chosen().key, color: chosen().color },
  save: ({ points, width, label, place, window }) => {
    const body = { points: points.flat(), width, label, window };
    return outbox.add(async () => done({ place, change: await easel.change(place, "stroke", body) }), true);
  },
});

function done(change) {
  undoable.push(change);
  redoable.length = 0;
}

function choose(found) {
  if (!found) return;
  memory.chosen = found.key;
  if (memory.mode === "probability") easel.refresh();
  useTool("brush");
}

function useTool(tool) {
  pen.tool = tool;
  update();
}

async function changeClasses(action, label, name) {
  update(await askJson(`classes/${action}`, { label, name }));
  easel.follow(state.version);
}

/** The second click of a double click would meet whatever has moved under the pointer. */
function moveClass(event, action, found) {
  if (event.detail > 1 || !found) return;
  outbox.add(async () => {
    await changeClasses(action, found.key);
    done({ key: found.key, action: OPPOSITE[action] });
  });
}

async function reverse({ place, change, key, action }) {
  if (action) {
    await changeClasses(action, key);
    return { key, action: OPPOSITE[action] };
  }
  if (place !== easel.place) await open(place);
  return { place, change: await easel.change(place, "undo", { change, window: easel.window }) };
}

function takeBack(from, to) {
  if (outbox.isStuck) return;
  outbox.add(async () => {
    if (!from.length) return;
    const last = from.pop();
    try {
      to.push(await reverse(last));
    } catch (error) {
      if (!error.isFinal) from.push(last);
      throw error;
    }
  });
}

const clicks = {
  "least-sure": () => open(leastSure()),
  undo: () => takeBack(undoable, redoable),
  redo: () => takeBack(redoable, undoable),
  tools: ({ target }) => target.value && useTool(target.value),
  remove: (event) => moveClass(event, "remove", chosen()),
  restore: (event) => moveClass(event, "restore", state.removed.at(-1)),
  add: () =>
    outbox.add(async () => {
      await changeClasses("add");
      choose(state.classes.at(-1));
      byId("classes").lastChild.querySelector("input").focus();
    }),
};
for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;
for (const type of ["keyup", "blur"]) addEventListener(type, () => (pen.isMoving = false));

export const paintStep = {
  id: "paint",
  title: "Paint",
  views: ["classes", "probability", "doubt", "photo", "outlines"],
  hint: () => hintFor(state, chosen(), memory.mode, names.size),
  sight: () => ({ shade: { probability: memory.chosen, doubt: "doubt" }[memory.mode] ?? null }),
  draw: (context) => pen.draw(context),
  onPress: (event) => pen.press(event),
  onOpen: () => shares.clear(),
  onView: ({ found, classes }) => (shares = new Map(found?.shares?.map((share, label) => [classes[label].key, share]))),
  keys: {
    ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => choose(state.classes[digit - 1])])),
    b: () => useTool("brush"),
    e: () => useTool("eraser"),
    m: () => useTool("move"),
    n: clicks["least-sure"],
    " ": () => (pen.isMoving = true),
    "[": () => byId("size").stepDown(4),
    "]": () => byId("size").stepUp(4),
    "ctrl+z": clicks.undo,
    "ctrl+shift+z": clicks.redo,
    "ctrl+y": clicks.redo,
  },
  update() {
    showClasses(state.classes, shares, {
      onChoose: (key) => choose(state.classes.find((found) => found.key === key)),
      onRename: (key, name) => outbox.add(() => changeClasses("rename", key, name)),
    });
    showAdvice(state, names.size);
    press("classes", memory.chosen);
    press("tools", pen.tool);
    byId("viewer").classList.toggle("painting", step === paintStep && pen.tool !== "move");
    byId("remove").hidden = state.classes.length <= 2;
    byId("restore").hidden = !state.removed.length;
    say("restore", `Bring back “${state.removed.at(-1)?.name}”`);
    enable({
      remove: chosen(),
      undo: undoable.length && !outbox.isStuck,
      redo: redoable.length && !outbox.isStuck,
      "least-sure": leastSure() !== undefined,
    });
  },
};
