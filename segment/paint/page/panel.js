// The words and figures around the image, from the server's state.
import { byId, element, percent } from "../../reports/page/viewer.js";

const plural = (count, thing) => `${count.toLocaleString()} ${thing}${count === 1 ? "" : "s"}`;

/** Text that has not changed is left alone, so that it stays selected and is not read out again. */
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function press(group, value) {
  for (const button of byId(group).querySelectorAll("button")) button.ariaPressed = button.value === String(value);
}

export function showClasses(classes, shares, { onChoose, onRename }) {
  const list = byId("classes");
  while (list.children.length > classes.length) list.lastChild.remove();
  while (list.children.length < classes.length) {
    const label = list.children.length;
    const name = element("input", { type: "text", maxLength: 60, ariaLabel: `Name of class ${label + 1}` });
    name.onchange = () => onRename(label, name.value);
    name.onfocus = () => name.select();
    name.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && name.blur());
    const row = element("li", {}, element("button", { value: label }, String(label + 1)), name, element("output", { ariaLive: "off" }));
    row.onclick = () => onChoose(label);
    list.append(row);
  }
  classes.forEach(({ name, color }, label) => {
    const [swatch, field, share] = list.children[label].children;
    swatch.style.background = color;
    swatch.ariaLabel = `Paint ${name}`;
    if (field.defaultValue !== name) field.value = field.defaultValue = name;
    share.value = shares?.[label] === undefined ? "" : percent(shares[label]);
  });
}

export function hintFor(state, chosen, mode, images) {
  const [name, missing] = [state.classes[chosen].name, state.classes.find((found) => !found.isPainted)];
  if (!state.isResumed) return "Opening your work…";
  if (!state.classes[chosen].isPainted) return `Drag over some “${name}” in the photograph. A few strokes are enough.`;
  if (!state.hasModel) return `Now choose “${missing.name}” in the list of classes, and paint some of that.`;
  if (mode === "probability") return `White is surely “${name}”, and black is surely not.`;
  if (mode === "doubt") return "The model is torn where it is pink. Strokes there teach it most.";
  if (state.painted.length === 1 && images > 1) return "Paint over any mistakes. Then go to the least sure image, or run the folder.";
  return "Paint over any mistakes. When new images look right as they are, run the folder.";
}

function accuracyText({ accuracy }, painted) {
  if (!accuracy) return painted < 2 ? "Strokes on a second image give an accuracy." : "Working out the accuracy…";
  const each = accuracy.names.flatMap((name, label) => (accuracy.iou[label] === null ? [] : `${name} ${accuracy.iou[label].toFixed(2)}`));
  return `Accuracy on the strokes of each image when it is left out: mean IoU ${accuracy.mean_iou.toFixed(2)} (${each.join(", ")}).`;
}

export function showAdvice(state, images) {
  const { advice, painted, hasModel } = state;
  const compared = advice.looked < images ? ` ${advice.looked.toLocaleString()} compared${advice.isLooking ? " so far" : ""}.` : "";
  say("looked", `Strokes on ${painted.length} of ${plural(images, "image")}.${hasModel ? compared : ""}`);
  say("accuracy", hasModel && images > 1 ? accuracyText(advice, painted.length) : "");
  byId("accuracy").style.opacity = advice.isCurrent ? 1 : 0.5;
  say("problems", state.problems.join(" "));
  byId("problems").hidden = !state.problems.length;
  say("command", state.command);
  say("run", `Run the folder (${plural(images, "image")})`);
}

export function showRun({ done, files, failed }) {
  say("progress-text", `Running the folder: ${done.toLocaleString()} of ${files.toLocaleString()}${failed ? `, ${failed} failed` : ""}`);
  Object.assign(byId("progress"), { max: files || 1, value: done });
}
