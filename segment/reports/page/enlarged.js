// The gallery's large view of one image. On file:// pictures can be drawn, but neither fetched nor read.
import { drawOutlines } from "./outlines.js";
import { Viewer, byId, drawOver, element, percent } from "./viewer.js";

const MAP_FOLDERS = ["objects", "zones", "segmented", "probabilities", "masks", "confidence"];
const ON_THE_PHOTOGRAPH = ["objects", "zones", "outlines"]; // these need none beside them; the first opens
const MAP_NAMES = { segmented: "classes", probabilities: "probability of", masks: "mask of" };
const PER_CLASS = ["probabilities", "masks"];
const VIEWS = 3; // side by side in a thumbnail, and in the preview of a streamed image

const folderOf = (file) => file.split("/")[0];

/** What to call a saved file in a link or a menu. */
function titleOf(file, image) {
  const [folder, parts] = [folderOf(file), file.split(".")];
  const words = [MAP_NAMES[folder] ?? folder];
  if (PER_CLASS.includes(folder)) words.push(image.classes[parts.at(-2)]?.name);
  if (!["png", "jpg"].includes(parts.at(-1))) words.push(`(${parts.at(-1)})`);
  return words.join(" ");
}

/** A row for each zone that the page holds, with its shares and counts. */
function zoneTable({ zones, classes, objects = [] }) {
  const included = [...classes.keys()].filter((place) => classes[place].share !== null);
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = zones.names.map((name, zone) => {
    const shares = included.map((place) => zones.shares[zone]?.[place] ?? null);
    const counts = zones.counts.map((own) => own[zone]?.toLocaleString());
    return row("td", [name, ...shares.map((share) => (share === null ? "-" : percent(share))), ...counts]);
  });
  const names = [...included.map((place) => classes[place].name), ...objects.map((kind) => `count of ${kind.name}`)];
  const note = `The first ${rows.length} of ${zones.count.toLocaleString()}; zones.csv has all.`;
  const caption = rows.length < zones.count ? [element("caption", { className: "faint" }, note)] : [];
  return element("table", {}, ...caption, row("th", ["zone", ...names]), ...rows);
}

export class Enlarged {
  #image = null;
  #pictures = new Map();
  #wanted = null;

  constructor() {
    const drawFirst = (pane) => (this.viewer.panes[1].hidden ? this.#drawResult(pane) : this.#drawPhoto(pane));
    this.viewer = new Viewer(byId("viewer"), [drawFirst, (pane) => pane.canvas.hidden || this.#drawResult(pane)]);
    byId("opacity").oninput = byId("original").onchange = () => this.viewer.redraw();
    byId("map").onchange = ({ target }) => {
      this.#wanted = target.selectedOptions[0].text;
      this.#arrange();
    };
  }

  show(image) {
    const isAlike = byId("large").open && String(image.size) === String(this.viewer.size);
    this.#image = image;
    this.#pictures.clear();
    byId("name").textContent = image.name;
    byId("facts").replaceChildren(image.card.querySelector(".facts").cloneNode(true));
    const files = image.files.filter((file) => !["thumbnails", "previews"].includes(folderOf(file)));
    byId("files").replaceChildren(...files.map((href) => element("a", { href }, titleOf(href, image))));
    const maps = files.filter((file) => MAP_FOLDERS.includes(folderOf(file)) && /\.(png|jpg)$/.test(file));
    const fileIn = (folder) => files.find((file) => folderOf(file) === folder && /\.(png|jpg)$/.test(file));
    const options = [
      new Option("outlines", fileIn("segmented") ?? fileIn("overlay") ?? ""),
      ...(fileIn("segmented") ? [] : [new Option("classes", "")]),
      ...maps.map((file) => new Option(titleOf(file, image), file)),
    ];
    byId("map").replaceChildren(...options);
    const preferred = [this.#wanted, ...ON_THE_PHOTOGRAPH].map((text) => options.find((one) => one.text === text));
    preferred.find(Boolean).selected = true;
    byId("zones").replaceChildren(...(image.zones ? [zoneTable(image)] : []));
    if (!byId("large").open) byId("large").showModal();
    this.#arrange();
    if (!isAlike) this.viewer.show(image.size);
  }

  #arrange() {
    this.viewer.panes[1].hidden = ON_THE_PHOTOGRAPH.includes(byId("map").selectedOptions[0].text);
    this.viewer.redraw();
  }

  /** The picture at an address, or null until it has loaded. */
  #picture(src) {
    if (src && !this.#pictures.has(src)) {
      this.#pictures.set(src, element("img", { src, onload: () => this.viewer.redraw() }));
    }
    const picture = this.#pictures.get(src);
    return picture?.complete && picture.naturalWidth ? picture : null;
  }

  /** The largest copy of the photograph (view 0), the classes (1) or the outlines (2). */
  #copy(view) {
    const [width, height] = this.#image.size;
    for (const folder of ["previews", "thumbnails"]) {
      const picture = this.#picture(this.#image.files.find((file) => folderOf(file) === folder));
      if (!picture) continue;
      const views = folder === "thumbnails" || picture.width / picture.height > (2 * width) / height ? VIEWS : 1;
      const side = picture.width / views;
      if (view < views) return { picture, source: [view * side, 0, side, picture.height] };
    }
    return null;
  }

  /** Only on request: the page cannot read the file, so cannot tell whether another photograph has taken its place. */
  #original() {
    const picture = byId("original").checked ? this.#picture(this.#image.original) : null;
    const fits = picture && String([picture.width, picture.height]) === String(this.#image.size);
    return fits ? { picture, source: [0, 0, ...this.#image.size] } : null;
  }

  #draw(context, found) {
    if (found) drawOver(context, found.picture, [0, 0, ...this.#image.size], found.source);
  }

  #drawPhoto(context) {
    if (this.#image) this.#draw(context, this.#original() ?? this.#copy(0));
  }

  #drawResult(context) {
    if (!this.#image) return;
    const [{ text, value }, opacity] = [byId("map").selectedOptions[0], byId("opacity").valueAsNumber];
    const picture = this.#picture(value);
    const isTraced = text === "outlines" && folderOf(value) === "segmented";
    const spare = { classes: 1, outlines: 2 }[text];
    const map = picture ? { picture, source: [0, 0, picture.width, picture.height] } : spare && this.#copy(spare);
    const showsPhoto = opacity < 1 || isTraced;
    if (showsPhoto) this.#drawPhoto(context);
    context.globalAlpha = opacity;
    if (isTraced && picture) drawOutlines(context, picture, this.#image);
    else this.#draw(context, map);
    this.#describe(map, showsPhoto || !this.viewer.panes[1].hidden);
  }

  /** Say which of the pictures on show have less detail than the image. */
  #describe(map, showsPhoto) {
    const [width, height] = this.#image.size;
    const [original, copy] = showsPhoto ? [this.#original(), this.#copy(0)] : [];
    const [isMapReduced, isPhotoReduced] = [map, copy].map((found) => found && found.source[2] < width);
    const notes = [`${width} × ${height} pixels`];
    if (isMapReduced) notes.push(`this map is reduced to ${map.source[2]} wide`);
    if (original) notes.push("this is the file that has its name now, which may not be the one that was segmented");
    else if (isPhotoReduced) notes.push(`the photograph is a copy ${copy.source[2]} wide`);
    byId("quality").textContent = notes.join("; ");
    const hasOriginal = this.#image.original && location.protocol === "file:";
    byId("original").parentNode.hidden = !((isPhotoReduced || original) && hasOriginal);
  }
}
