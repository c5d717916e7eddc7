// The gallery's list. Its filter, its order and the open image are kept in the address, so that Back restores them.
import { charts } from "./charts.js";
import { Enlarged } from "./enlarged.js";
import { byId, element, naturally, percent } from "./viewer.js";

// A class is rare if the median image has less than this part of an image's share of it.
const RARE = 0.1;
const STRANGE = 0.5; // this share of rare classes marks an image
const LEAST_COMPARED = 3;

/** Without case, accents or joiners, however those were composed. */
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\p{Cf}]/gu, "").normalize().toLowerCase();

const images = [...byId("cards").children].map((card) => {
  const name = card.querySelector("h2").textContent;
  return { ...JSON.parse(card.dataset.image), card, name, words: plain(name) };
});
images.sort((a, b) => naturally(a.name, b.name));
const enlarged = new Enlarged();
let shown = images;
let listed = null;

const asked = () => new URLSearchParams(location.hash.slice(1));

function addressWith(changes) {
  const values = Object.entries({ ...Object.fromEntries(asked()), ...changes });
  return `#${new URLSearchParams(values.filter(([, value]) => value))}`;
}

/** A shared fit gives a stranger classes of its own, so none of its colours is unfamiliar to the model. */
function markStrangers() {
  const compared = images.filter((image) => image.areas);
  if (compared.length < LEAST_COMPARED) return;
  const medians = compared[0].areas.map((_, label) => {
    const areas = compared.map((image) => image.areas[label]).sort((a, b) => a - b);
    return areas[Math.floor((areas.length - 1) / 2)];
  });
  for (const image of compared) {
    const rare = image.areas.reduce((sum, area, label) => sum + (medians[label] < RARE * area ? area : 0), 0);
    if (rare < STRANGE) continue;
    image.unfamiliar = Math.max(image.unfamiliar, rare);
    const text = `Unlike the others: ${percent(rare)} is in classes that most hardly have`;
    image.card.querySelector(".facts .notes").prepend(element("span", { className: "warning" }, text));
  }
}

function offerOrders() {
  const current = images.filter((image) => !image.stale);
  const offered = current.length ? current : images;
  for (const name of new Set(offered.flatMap((image) => image.objects ?? []).map((kind) => kind.name))) {
    byId("order").append(new Option(`Highest count of ${name} first`, `highest:${name}`));
    byId("order").append(new Option(`Lowest count of ${name} first`, `lowest:${name}`));
  }
  const rows = offered.flatMap((image) => image.classes);
  for (const name of new Set(rows.filter((row) => row.share !== null).map((row) => row.name))) {
    byId("order").append(new Option(`Most ${name} first`, `most:${name}`));
    byId("order").append(new Option(`Least ${name} first`, `least:${name}`));
  }
}

/** Images that cannot be compared come last, whichever way the figures run. */
function sorted(some, order) {
  const [way, name] = order.split(/:(.*)/s);
  const [rows, figure] = ["highest", "lowest"].includes(way) ? ["objects", "count"] : ["classes", "share"];
  const ranked = some.map((image) => {
    const value = name ? image[rows]?.find((row) => row.name === name)?.[figure] : image[way];
    const isApart = typeof value !== "number" || Boolean(name && image.stale);
    return { image, isApart, value: (["least", "lowest"].includes(way) ? value : -value) || 0 };
  });
  return ranked.sort((a, b) => a.isApart - b.isApart || a.value - b.value).map(({ image }) => image);
}

function list(filter, order) {
  if (byId("filter").value !== filter) byId("filter").value = filter; // which would end a composition
  byId("order").value = order;
  const words = plain(filter).split(/\s+/);
  shown = images.filter((image) => words.every((word) => image.words.includes(word)));
  if (order) shown = sorted(shown, order);
  const cards = document.createDocumentFragment();
  byId("cards").replaceChildren();
  shown.forEach((image) => cards.append(image.card));
  byId("cards").append(cards);
  const found = `${shown.length.toLocaleString()} of ${images.length.toLocaleString()} match`;
  byId("count").value = filter.trim() ? found : "";
  byId("charts").replaceChildren(...charts(shown, enlarge));
  byId("summary").hidden = !byId("charts").firstChild;
}

const openPlace = () => shown.findIndex((image) => image.name === asked().get("image"));

function follow() {
  const wanted = ["filter", "order"].map((key) => asked().get(key) ?? "");
  if (JSON.stringify(wanted) !== listed) list(...wanted);
  listed = JSON.stringify(wanted);
  const place = openPlace();
  if (place < 0) return byId("large").close();
  for (const [id, isAtEnd] of [["previous", place === 0], ["next", place === shown.length - 1]]) {
    if (isAtEnd && document.activeElement === byId(id)) byId("viewer").focus(); // a disabled button swallows keys
    byId(id).disabled = isAtEnd;
  }
  enlarged.show(shown[place]);
}

function enlarge(image) {
  history.pushState({ isOverList: true }, "", addressWith({ image: image.name }));
  follow();
}

function step(way) {
  const image = shown[openPlace() + way];
  if (!image) return;
  history.replaceState(history.state, "", addressWith({ image: image.name }));
  follow();
}

function forgetImage() {
  if (history.state?.isOverList) return history.back();
  history.replaceState(null, "", addressWith({ image: "" }));
  follow();
}

byId("filter").oninput = byId("order").onchange = () => {
  history.replaceState(null, "", addressWith({ filter: byId("filter").value, order: byId("order").value, image: "" }));
  follow();
  scrollTo(0, 0);
};
byId("cards").onclick = ({ target }) => {
  const image = images.find(({ card }) => card.contains(target));
  if (!image) return;
  // Cards get their heights only when seen, so a place is remembered by its card.
  history.replaceState({ name: image.name, top: image.card.getBoundingClientRect().top }, "");
  if (target.closest("button")) enlarge(image);
};
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => byId("large").close();
// However the browser closes it, the address must forget the image.
byId("large").onclose = () => !byId("large").open && openPlace() >= 0 && forgetImage();
addEventListener("keydown", (event) => {
  const way = { PageUp: -1, PageDown: 1 }[event.key];
  if (!way || !byId("large").open) return;
  event.preventDefault();
  step(way);
});
addEventListener("popstate", follow);
addEventListener("pageshow", () => {
  const left = shown.find((image) => image.name === history.state?.name);
  if (left) requestAnimationFrame(() => scrollBy(0, left.card.getBoundingClientRect().top - history.state.top));
});

markStrangers();
offerOrders();
follow();
