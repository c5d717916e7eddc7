// The gallery's list. Its filter, its order and the open image are kept in the address, so that Back restores them.
import { Enlarged } from "./enlarged.js";
import { byId, naturally } from "./viewer.js";

/** Without case or accents, however those were composed. */
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize().toLowerCase();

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

function offerClasses() {
  const current = images.filter((image) => !image.stale);
  const rows = (current.length ? current : images).flatMap((image) => image.classes);
  for (const name of new Set(rows.filter((row) => row.share !== null).map((row) => row.name))) {
    byId("order").append(new Option(`Most ${name} first`, `most:${name}`));
    byId("order").append(new Option(`Least ${name} first`, `least:${name}`));
  }
}

/** Images that cannot be compared come last, whichever way the shares run. */
function sorted(some, order) {
  const [way, name] = order.split(/:(.*)/s);
  const ranked = some.map((image) => {
    const value = name ? image.classes.find((row) => row.name === name)?.share : image[way];
    const isApart = typeof value !== "number" || Boolean(name && image.stale);
    return { image, isApart, value: (way === "least" ? value : -value) || 0 };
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
}

const openPlace = () => shown.findIndex((image) => image.name === asked().get("image"));

function follow() {
  const wanted = ["filter", "order"].map((key) => asked().get(key) ?? "");
  if (JSON.stringify(wanted) !== listed) list(...wanted);
  listed = JSON.stringify(wanted);
  const place = openPlace();
  if (place < 0) return byId("large").close();
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === shown.length - 1;
  enlarged.show(shown[place]);
}

function step(way) {
  const image = shown[openPlace() + way];
  if (!image) return;
  history.replaceState(history.state, "", addressWith({ image: image.name }));
  follow();
}

function closeLarge() {
  if (history.state?.isOverList) return history.back();
  history.replaceState(null, "", addressWith({ image: "" }));
  follow();
}

byId("filter").oninput = byId("order").onchange = () => {
  history.replaceState(null, "", addressWith({ filter: byId("filter").value, order: byId("order").value }));
  follow();
  scrollTo(0, 0);
};
byId("cards").onclick = ({ target }) => {
  const image = images.find(({ card }) => card.contains(target));
  if (!image) return;
  // Cards get their heights only when seen, so a place is remembered by its card.
  history.replaceState({ name: image.name, top: image.card.getBoundingClientRect().top }, "");
  if (!target.closest("button")) return;
  history.pushState({ isOverList: true }, "", addressWith({ image: image.name }));
  follow();
};
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = closeLarge;
byId("large").onkeydown = (event) => {
  const action = { Escape: closeLarge, PageUp: () => step(-1), PageDown: () => step(1) }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
addEventListener("popstate", follow);
addEventListener("pageshow", () => {
  const left = shown.find((image) => image.name === history.state?.name);
  if (left) requestAnimationFrame(() => scrollBy(0, left.card.getBoundingClientRect().top - history.state.top));
});

offerClasses();
follow();
