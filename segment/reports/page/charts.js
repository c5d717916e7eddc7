// The gallery's charts of the listed images: their classes' shares, and their objects' sizes.
import { swatchesOf } from "./outlines.js";
import { element, percent, plural } from "./viewer.js";

const MOST_COLUMNS = 100; // beyond this, neighbours share a column
const MOST_BINS = 40;
const BINS_IN_TENFOLD = 24; // as in measure_files.py

const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** The items in order, in at most that many groups. All but the last are of one length. */
function grouped(items, most) {
  const length = Math.ceil(items.length / most);
  return Array.from({ length: Math.ceil(items.length / length) }, (_, at) => items.slice(at * length, (at + 1) * length));
}

function block(height, color) {
  const made = element("i");
  Object.assign(made.style, { height: `${100 * height}%`, background: color });
  return made;
}

function chart(caption, top, columns, below) {
  const scale = element("div", { className: "scale faint" }, element("span", {}, top), element("span", {}, "0"));
  const plot = element("div", { className: "plot", role: "img", ariaLabel: caption }, ...columns);
  return element("figure", {}, element("figcaption", {}, caption), scale, plot, below);
}

function sharesChart(images, open) {
  const rows = swatchesOf(images[0]).map(({ color }, place) => ({ ...images[0].classes[place], color, place }));
  const classes = rows.filter((row) => row.share !== null);
  const mean = (some, { place }) => total(some.map((image) => image.classes[place]?.share ?? 0)) / some.length;
  const words = (some, row) => `${row.name} ${percent(mean(some, row))}`;
  const groups = grouped(images, MOST_COLUMNS);
  // A class that has most of every image would flatten the others, so it is left blank.
  const rest = classes.length > 1 && classes.find((row) => groups.every((some) => mean(some, row) > 0.5));
  const drawn = classes.filter((row) => row !== rest);
  const top = Math.max(...groups.map((some) => total(drawn.map((row) => mean(some, row))))) || 1;
  const columns = groups.map((some) => {
    const name = some[0].name + (some.length > 1 ? ` and the next ${some.length - 1}` : "");
    const title = [name, ...classes.map((row) => words(some, row))].join("\n");
    const blocks = drawn.map((row) => block(mean(some, row) / top, row.color));
    return element("div", { title, className: "opens", onclick: () => open(some[0]) }, ...blocks);
  });
  const legend = drawn.map((row) => element("span", {}, block(1, row.color), words(images, row)));
  if (rest) legend.push(element("span", { className: "faint" }, `${words(images, rest)} (the rest)`));
  const below = element("p", { className: "legend" }, element("span", { className: "faint" }, "Mean:"), ...legend);
  return chart(`Shares in ${plural(images.length, "image")}, in the list's order`, percent(top), columns, below);
}

/** `kinds` are the images' entries for one kind of object in one unit. */
function sizesChart(kinds) {
  const [counts, { name, unit }] = [new Map(), kinds[0]];
  for (const { sizes: [first, ...own] } of kinds) {
    own.forEach((count, at) => counts.set(first + at, (counts.get(first + at) ?? 0) + count));
  }
  const [least, most] = [Math.min(...counts.keys()), Math.max(...counts.keys())];
  const groups = grouped(Array.from({ length: most - least + 1 }, (_, at) => least + at), MOST_BINS);
  const heights = groups.map((bins) => total(bins.map((bin) => counts.get(bin) ?? 0)));
  const [top, span] = [Math.max(...heights), groups[0].length];
  const area = (column) =>
    (10 ** ((least + column * span) / BINS_IN_TENFOLD)).toLocaleString(undefined, { maximumSignificantDigits: 3 });
  const columns = heights.map((height, at) => {
    const title = `${area(at)} to ${area(at + 1)} ${unit}: ${height.toLocaleString()}`;
    return element("div", { title }, block(height / top, "var(--accent)"));
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => element("span", {}, area(part * groups.length)));
  const caption = `${name}: areas of ${plural(total(heights), "object")}, in ${unit} (log scale)`;
  return chart(caption, top.toLocaleString(), columns, element("p", { className: "ticks faint" }, ...ticks));
}

/** Of the images that can be compared. `open` is given the image whose column is clicked. */
export function charts(images, open) {
  const compared = images.filter((image) => image.areas && image.classes.some((row) => row.share !== null));
  const sized = images.flatMap((image) => (image.stale ? [] : (image.objects ?? []))).filter((kind) => kind.sizes);
  const kinds = Map.groupBy(sized, ({ name, unit }) => JSON.stringify([name, unit]));
  return [...(compared.length ? [sharesChart(compared, open)] : []), ...[...kinds.values()].map(sizesChart)];
}
