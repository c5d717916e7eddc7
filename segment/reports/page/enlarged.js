// The gallery's large view of one image. On file:// pictures can be drawn, but neither fetched nor read.
import { Viewer, byId, drawOver, element } from "./viewer.js";

const MAP_FOLDERS = ["segmented", "probabilities", "masks", "confidence", "overlay", "objects", "zones"];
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

export class Enlarged {
  #image = null;
  #pictures = new Map();
  #wanted = "classes";

  constructor() {
    this.viewer = new Viewer(byId("viewer"), [(pane) => this.#drawPhoto(pane), (pane) => this.#drawResult(pane)]);
    byId("opacity").oninput = byId("original").onchange = () => this.viewer.redraw();
    byId("map").onchange = ({ target }) => {
      this.#wanted = target.selectedOptions[0].text;
      this.viewer.redraw();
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
    const options = maps.map((file) => new Option(titleOf(file, image), file));
    if (!maps.some((file) => folderOf(file) === "segmented")) options.unshift(new Option("classes", ""));
    byId("map").replaceChildren(...options);
    (options.find((option) => option.text === this.#wanted) ?? options[0]).selected = true;
    if (!byId("large").open) byId("large").showModal();
    if (isAlike) this.viewer.redraw();
    else this.viewer.show(image.size);
  }

  /** The picture at an address, or null until it has loaded. */
  #picture(src) {
    if (src && !this.#pictures.has(src)) {
      this.#pictures.set(src, element("img", { src, onload: () => this.viewer.redraw() }));
    }
    const picture = this.#pictures.get(src);
    return picture?.complete && picture.naturalWidth ? picture : null;
  }

  /** The largest copy of the photograph (view 0) or the classes (1). */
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
    if (!this.#image) return;
    const [original, copy, [width, height]] = [this.#original(), this.#copy(0), this.#image.size];
    this.#draw(context, original ?? copy);
    const isReduced = copy && copy.source[2] < width;
    let note = isReduced ? `; the photograph is a copy ${copy.source[2]} wide` : "";
    if (original) note = "; this is the file that has its name now, which may not be the one that was segmented";
    byId("quality").textContent = `${width} × ${height} pixels${note}`;
    byId("original").parentNode.hidden = !((isReduced || original) && this.#image.original && location.protocol === "file:");
  }

  #drawResult(context) {
    if (!this.#image) return;
    const opacity = byId("opacity").valueAsNumber;
    if (opacity < 1) this.#drawPhoto(context);
    context.globalAlpha = opacity;
    const [file, picture] = [byId("map").value, this.#picture(byId("map").value)];
    if (picture) this.#draw(context, { picture });
    else if (!file || folderOf(file) === "segmented") this.#draw(context, this.#copy(1));
  }
}
