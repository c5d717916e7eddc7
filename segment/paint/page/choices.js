// The Measure step's fields for classes, objects and labels. Each stands for one of the library's options.
import { byId, element } from "../../reports/page/viewer.js";
import { enable, say } from "./panel.js";
import { askJson } from "./requests.js";
import { outbox, state, update } from "./shell.js";

const NOT_ON_EDGE = "on_edge=False";
const COLUMNS = ["circularity", "solidity", "area", "length", "width", "diameter", "perimeter", "angle", "lab_l", "lab_a", "lab_b"];
const SIGNS = { ">": "over", "<": "under", ">=": "from", "<=": "up to" };
const CONDITION = /^([^<>=]+)([<>]=?)(-?[\d.]+(?:e[-+]?\d+)?)$/;
const plainFields = [...document.querySelectorAll("[data-option]")];
const shown = {}; // what each list was last built from
let hasBlankKind = false;

/** Null takes an option out. `kinds` has those that name classes, as lists of lists of keys. */
export const choose = (options, kinds) => outbox.add(async () => update(await askJson("options", { options, kinds })));

/** A field that is being typed in is left alone. */
export function fill(field, value) {
  if (field.type === "checkbox") field.checked = Boolean(value);
  else if (field !== document.activeElement) field.value = value ?? "";
}

function rebuild(id, source, rows) {
  if (shown[id] === JSON.stringify(source)) return;
  shown[id] = JSON.stringify(source);
  byId(id).replaceChildren(...rows());
}

function classBox({ key, name, color }, onchange, ...more) {
  const swatch = element("i");
  swatch.style.background = color;
  return element("label", {}, element("input", { type: "checkbox", value: key, onchange }), swatch, element("span", {}, name), ...more);
}

const keysIn = (list, state) => [...list.querySelectorAll(`input${state}`)].map((box) => Number(box.value));

function chooseShares() {
  choose({}, { exclude_class: keysIn(byId("shares"), ":not(:checked)").map((key) => [key]) });
}

function chooseKinds() {
  const objects = [...byId("kinds").children].map((row) => keysIn(row, ":checked"));
  hasBlankKind = false;
  choose({}, { objects });
}

function conditionRow(text) {
  const [, column = COLUMNS[0], sign = ">", value = ""] = text.match(CONDITION) ?? [];
  const select = (ariaLabel, chosen, entries) =>
    element("select", { ariaLabel }, ...entries.map(([each, words]) => new Option(words, each, false, each === chosen)));
  const columns = [...new Set([...COLUMNS, ...state.classes.map(({ name }) => `share_${name}`), column])];
  const fields = [
    select("Measure", column, columns.map((name) => [name, name])),
    select("Comparison", sign, Object.entries(SIGNS)),
    element("input", { type: "number", step: "any", value, ariaLabel: "Limit" }),
  ];
  const remove = element("button", { title: "Remove this condition", ariaLabel: "Remove this condition" }, "×");
  // One that was written into the project's file by hand may fit no fields.
  const row = element("li", { oninput: chooseConditions }, ...(text && !value ? [element("span", {}, text)] : fields), remove);
  remove.onclick = () => {
    row.remove();
    chooseConditions();
  };
  return row;
}

function chooseConditions() {
  const texts = [...byId("conditions").children].flatMap((row) => {
    const values = [...row.querySelectorAll("select, input")].map((field) => field.value);
    return values.at(-1) === "" ? [] : values.join("") || row.firstChild.textContent;
  });
  shown.conditions = JSON.stringify([texts, state.classes.map(({ name }) => name)]);
  choose({ where: [...texts, ...(byId("no-edge").checked ? [NOT_ON_EDGE] : [])] });
}

for (const field of plainFields) {
  field.oninput = () => {
    const value = field.type === "checkbox" ? field.checked && JSON.parse(field.dataset.value ?? true) : field.valueAsNumber;
    choose({ [field.dataset.option]: value || null });
  };
}
byId("no-edge").onchange = chooseConditions;
byId("save-labels").onchange = ({ target }) => choose({ save: target.checked ? state.withLabels : null });
byId("add-kind").onclick = () => {
  hasBlankKind = true;
  update();
};
byId("add-condition").onclick = () => {
  byId("conditions").append(conditionRow(""));
  byId("conditions").lastChild.querySelector("input").focus();
};

/** Only once every change has been answered: until then the fields are ahead of the state. */
export function showChoices() {
  const { options, classes, kinds } = state;
  const [counted, excluded] = [kinds.objects ?? [], (kinds.exclude_class ?? []).flat()];
  const rows = counted.length + (hasBlankKind || !counted.length);
  const names = classes.map(({ name }) => name);
  rebuild("shares", names, () => classes.map((each) => classBox(each, chooseShares, element("output"), element("output"))));
  const kindRow = () => element("li", {}, ...classes.map((each) => classBox(each, chooseKinds)), element("output"));
  rebuild("kinds", [names, rows], () => Array.from({ length: rows }, kindRow));
  for (const box of byId("shares").querySelectorAll("input")) fill(box, !excluded.includes(Number(box.value)));
  [...byId("kinds").children].forEach((row, at) => {
    for (const box of row.querySelectorAll("input")) fill(box, counted[at]?.includes(Number(box.value)));
  });
  const conditions = (options.where ?? []).filter((text) => text !== NOT_ON_EDGE);
  rebuild("conditions", [conditions, names], () => conditions.map(conditionRow));
  fill(byId("no-edge"), options.where?.includes(NOT_ON_EDGE));
  fill(byId("save-labels"), options.save?.includes("labels"));
  for (const field of plainFields) {
    fill(field, field.dataset.option === "connectivity" ? options.connectivity === 8 : options[field.dataset.option]);
  }
  byId("counting").hidden = !counted.length;
  enable({ "add-kind": !hasBlankKind });
  const labelling = plainFields.filter((field) => byId("labelling").contains(field) && options[field.dataset.option]);
  say("labelling-is", labelling.length || options.save ? "changed" : "");
}
