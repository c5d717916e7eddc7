// The size of a pixel: from a ruler, as a known figure, from a marker of known area, or from a colour card.
import { byId } from "../../reports/page/viewer.js";
import { choose, fill } from "./choices.js";
import { say } from "./panel.js";
import { distance } from "./shapes.js";
import { memory, state } from "./shell.js";

const METHODS = {
  none: { label: "" },
  ruler: { label: "Its length", option: "pixel_size" },
  pixel: { label: "One pixel", option: "pixel_size" },
  marker: { label: "Its area", option: "reference_area" },
  card: { label: "One patch", option: "card_patch" },
};
const CLEARED = { pixel_size: null, reference_area: null, card_patch: null };
const [method, amount, unit, marker] = ["scale-by", "amount", "unit", "marker"].map(byId);
let shown = null; // the options that the fields stand for
let isWaiting = false; // for a class to count, without which the library takes no marker

/** The ruler's {name of its image, points, length, unit, and the pixel_size that it gave}. */
export const ruler = () => (method.value === "ruler" ? memory.ruler : null);

const scaleOf = (options) => Object.keys(CLEARED).map((name) => options[name] ?? null);

export function chooseScale() {
  const [{ option }, isMarker] = [METHODS[method.value], method.value === "marker"];
  const pixels = method.value === "ruler" ? (memory.ruler ? distance(...memory.ruler.points) : NaN) : 1;
  const size = Number((amount.valueAsNumber / pixels).toPrecision(6));
  const text = option && size > 0 ? `${size}${unit.value}${isMarker ? 2 : ""}` : null;
  isWaiting = isMarker && !state.kinds.objects?.length;
  if (ruler()) Object.assign(memory.ruler, { length: amount.value, unit: unit.value, gave: text });
  const options = { ...CLEARED, ...(text && !isWaiting && { [option]: text }) };
  const reference = options.reference_area && marker.value ? [[Number(marker.value)]] : [];
  shown = String(scaleOf(options));
  // Taking out a marker's class takes out its area too, so the two go one after the other.
  if (!reference.length && state.kinds.reference?.length) choose({}, { reference });
  choose(options, reference.length ? { reference } : undefined);
}

function showFields() {
  const { pixel_size, reference_area, card_patch } = state.options;
  const isRuler = pixel_size && pixel_size === memory.ruler?.gave;
  const [, number = "", word = "mm"] = (pixel_size ?? reference_area ?? card_patch)?.match(/([\d.]+(?:e[-+]?\d+)?) *([a-z]+)/) ?? [];
  method.value = isRuler ? "ruler" : pixel_size ? "pixel" : reference_area ? "marker" : card_patch ? "card" : "none";
  fill(amount, isRuler ? memory.ruler.length : number);
  unit.value = word;
  marker.value = state.kinds.reference?.[0]?.[0] ?? "";
}

export function showScale() {
  const wanted = [["", "the one rectangle or disc"], ...state.classes.map(({ key, name }) => [key, `the largest “${name}”`])];
  if (String([...marker.options].map(({ value, text }) => [value, text])) !== String(wanted)) {
    marker.replaceChildren(...wanted.map(([key, text]) => new Option(text, key, false, String(key) === marker.value)));
  }
  const [scale, hasObjects] = [scaleOf(state.options), state.kinds.objects?.length];
  if (shown !== String(scale)) {
    // The marker's fields stay while no class is counted, and hold again once one is.
    isWaiting = method.value === "marker" && !hasObjects && !scale.some(Boolean);
    if (!isWaiting) showFields();
    shown = String(scale);
  }
  if (isWaiting && hasObjects) chooseScale();
  for (const part of document.querySelectorAll("[data-scale]")) part.hidden = !part.dataset.scale.includes(method.value);
  for (const option of unit.options) option.text = option.value.replace("um", "µm") + (method.value === "marker" ? "²" : "");
  Object.assign(unit.lastElementChild, { hidden: method.value !== "pixel", disabled: method.value !== "pixel" });
  say("amount-is", METHODS[method.value].label);
  const { sizes } = state.survey;
  const mixed = state.options.pixel_size && sizes > 1 ? `The photographs are of ${sizes} sizes, and all get this pixel size.` : "";
  say("scale-warning", isWaiting ? "Tick a class to count: the marker is found among objects." : mixed);
}

/** `onRuler` is told whether one is to be drawn. */
export function listenToScale(onRuler) {
  amount.oninput = unit.onchange = marker.onchange = chooseScale;
  method.onchange = () => {
    [amount.value, memory.ruler] = ["", null];
    if (unit.value === "dpi") unit.value = "mm";
    onRuler(method.value === "ruler");
    chooseScale();
  };
}
