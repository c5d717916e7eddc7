// The words and figures around the image, from the server's state.
import { byId, element, percent, plural } from "../../reports/page/viewer.js";

export function complain(error) {
  Object.assign(byId("message"), { hidden: false, textContent: error.message });
}

export function hideMessage() {
  byId("message").hidden = true;
}

/** Text that has not changed is left alone, so that it stays selected and is not read out again. */
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function press(group, value) {
  for (const button of byId(group).querySelectorAll("button")) button.ariaPressed = button.value === String(value);
}

export function enable(usable) {
  for (const [id, isUsable] of Object.entries(usable)) byId(id).disabled = !isUsable;
}

function classRow(key, { onChoose, onRename }) {
  const name = element("input", { type: "text", maxLength: 60 });
  name.onchange = async () => {
    await onRename(key, name.value);
    name.value = name.defaultValue; // the name that the server has kept
  };
  name.onfocus = () => name.select();
  name.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && name.blur());
  const swatch = element("button", { value: key });
  return element("li", { onclick: () => onChoose(key) }, swatch, name, element("output", { ariaLive: "off" }));
}

/** A row stays with its class, so a name that is being typed cannot pass to another. */
export function showClasses(classes, shares, handlers) {
  const list = byId("classes");
  const keyOf = (row) => row && Number(row.firstChild.value);
  [...list.children].filter((row) => !classes.some(({ key }) => key === keyOf(row))).forEach((row) => row.remove());
  classes.forEach(({ key, name, color }, label) => {
    if (keyOf(list.children[label]) !== key) list.insertBefore(classRow(key, handlers), list.children[label]);
    const [swatch, field, share] = list.children[label].children;
    swatch.style.background = color;
    swatch.ariaLabel = `Paint ${name}`;
    if (swatch.textContent !== String(label + 1)) swatch.textContent = label + 1;
    field.ariaLabel = `Name of class ${label + 1}`;
    if (field.defaultValue !== name) field.value = field.defaultValue = name;
    share.value = shares.has(key) ? percent(shares.get(key)) : "";
  });
}

export function hintFor(state, chosen, mode, images) {
  if (!state.isResumed) return "Opening your work…";
  if (!chosen) return "Your class has been removed. Choose another to paint, or bring it back.";
  const [{ name }, missing] = [chosen, state.classes.find((found) => !found.isPainted)];
  const advice = state.hasModel ? "A few strokes are enough." : "Stay inside each thing, and paint the ground right beside it too.";
  if (!chosen.isPainted) return `Drag over some “${name}” in the photograph. ${advice}`;
  if (!state.hasModel) return `Now choose “${missing.name}” in the list of classes, and paint some of that. ${advice}`;
  if (mode === "probability") return `White is surely “${name}”, and black is surely not.`;
  if (mode === "doubt") return "The model is torn where it is pink. Strokes there teach it most.";
  if (state.painted.length === 1 && images > 1) return "Paint over any mistakes. Then go to the least sure image, measure, or run the folder.";
  return "Paint over any mistakes. When new images look right as they are, measure or run the folder.";
}

function accuracyText({ accuracy }, painted) {
  if (!accuracy) return painted < 2 ? "Paint a second image to compare the model with strokes that it has not seen." : "Comparing with the strokes…";
  const each = accuracy.names.flatMap((name, label) => (accuracy.iou[label] === null ? [] : `${name} ${accuracy.iou[label].toFixed(2)}`));
  return `Agreement with each image's strokes when it is left out: mean IoU ${accuracy.mean_iou.toFixed(2)} (${each.join(", ")}). Strokes miss the borders, so whole images may be far less right: measure that with “segment check”.`;
}

export function showAdvice(state, images) {
  const { advice, painted, hasModel } = state;
  const compared = advice.looked < images ? ` ${advice.looked.toLocaleString()} compared${advice.isLooking ? " so far" : ""}.` : "";
  say("looked", `Strokes on ${painted.length} of ${plural(images, "image")}.${hasModel ? compared : ""}`);
  say("accuracy", hasModel && images > 1 ? accuracyText(advice, painted.length) : "");
  byId("accuracy").style.opacity = advice.isCurrent ? 1 : 0.5;
}
