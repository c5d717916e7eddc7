// The open image: its photograph, the model's result and the strokes, fetched for the part that is in sight.
import { Viewer, byId, drawOver } from "../../reports/page/viewer.js";
import { foundPicture, strokesPicture } from "./overlays.js";
import { ask, askJson, askView } from "./requests.js";

const SETTLING = 150; // milliseconds without movement, after which the detail is fetched
const MOST_POINTS = 3e6;

/** A layer has a picture of the whole image and, when zoomed in, a sharper one of a part. */
function drawLayer(context, { whole, part }) {
  if (whole?.picture) {
    context.save();
    if (part) {
      const around = new Path2D();
      [whole, part].forEach(({ window }) => around.rect(...window));
      context.clip(around, "evenodd");
    }
    drawOver(context, whole.picture, whole.window);
    context.restore();
  }
  if (part?.picture) drawOver(context, part.picture, part.window);
}

export class Easel {
  place = -1;
  isOpen = false;
  #layers = { photo: {}, found: {}, strokes: {} };
  #version = -1; // of the model that is shown
  #turn = 0; // answers to the requests of an earlier turn are dropped
  #timer = 0;
  #changes = 0; // on their way to the server

  /** `page` gives sight() and draw(context), and hears of onView(view) and onError(error). */
  constructor(page) {
    this.page = page;
    this.viewer = new Viewer(byId("viewer"), [(context) => this.#draw(context)]);
    this.viewer.onMove = () => this.refresh(SETTLING);
  }

  /** The visible part, with the columns and rows that it takes on the screen. */
  get window() {
    return this.#windowOf(this.viewer.visible, this.viewer.scale);
  }

  async open(place) {
    Object.assign(this, { place, isOpen: false });
    this.#turn++;
    this.#layers = { photo: {}, found: {}, strokes: {} };
    this.viewer.redraw();
    byId("unreadable").hidden = true;
    try {
      const size = await askJson(`images/${place}`);
      if (place !== this.place) return;
      this.viewer.show(size);
      await this.#fetchPhoto(this.window);
      if (place !== this.place) return;
      this.isOpen = true;
      this.viewer.draw();
      performance.mark("photograph");
      this.refresh();
    } catch (error) {
      if (place === this.place) Object.assign(byId("unreadable"), { hidden: false, textContent: error.message });
    }
  }

  /** Catch up with a model that another tab has changed. */
  follow(version) {
    if (version <= this.#version) return;
    this.#version = version;
    this.refresh();
  }

  /** Another step shows other things, and may not have asked for the strokes. */
  changeStep() {
    Object.assign(this.#layers, { found: {}, strokes: {} });
    this.viewer.redraw();
    this.refresh();
  }

  refresh(delay = 0) {
    const turn = ++this.#turn;
    clearTimeout(this.#timer);
    const report = (error) => turn === this.#turn && this.page.onError(error);
    if (this.isOpen && !this.#changes) this.#timer = setTimeout(() => this.#fetchDetail(turn).catch(report), delay);
  }

  /** Let the server get ready while the pen is down. */
  prepare(isDrawing) {
    return ask(`images/${this.place}/prepare`, { window: this.window, isDrawing });
  }

  /** Send a stroke or an undo, and show the draft that comes back. Returns the number by which to take it back. */
  async change(place, action, body) {
    this.#changes++;
    this.refresh(); // which only calls off the detail
    try {
      const sight = this.page.sight();
      const view = await askView(`images/${place}/${action}`, { ...body, shade: sight.shade });
      if (place === this.place && !sight.route && !this.page.sight().route) this.#show(view, sight);
      return view.change;
    } finally {
      this.#changes--;
      this.refresh(SETTLING);
    }
  }

  #windowOf([x, y, width, height], scale) {
    const density = Math.min(1, scale * devicePixelRatio, Math.sqrt(MOST_POINTS / (width * height)));
    return [x, y, width, height, ...[width, height].map((side) => Math.max(1, Math.round(side * density)))];
  }

  #isWhole(window) {
    return window[2] === this.viewer.size[0] && window[3] === this.viewer.size[1];
  }

  #put(layer, window, picture, keepsPart = false) {
    if (!this.#isWhole(window)) this.#layers[layer].part = { window, picture };
    else this.#layers[layer] = { whole: { window, picture }, part: keepsPart ? this.#layers[layer].part : null };
    this.viewer.redraw();
  }

  async #fetchPhoto(window) {
    const [place, { whole, part }] = [this.place, this.#layers.photo];
    if (String((part ?? whole)?.window) === String(window)) return;
    const response = await ask(`images/${place}/photo?${window.map((number) => `window=${number}`).join("&")}`);
    const picture = await createImageBitmap(await response.blob());
    if (place === this.place) this.#put("photo", window, picture);
  }

  async #fetchDetail(turn) {
    const [window, sight] = [this.window, this.page.sight()];
    const fetchView = async (wanted, keepsPart) => {
      const scale = keepsPart ? this.viewer.fittingScale : this.viewer.scale;
      const body = { window: wanted, scale, shade: sight.shade, ...sight.body };
      const view = await askView(`images/${this.place}/${sight.route ?? "view"}`, body);
      if (turn !== this.#turn) return;
      if (view) this.#show(view, sight, keepsPart);
      else this.refresh();
    };
    await Promise.all([this.#fetchPhoto(window), fetchView(window, false)]);
    if (turn !== this.#turn) return;
    if (!this.#isWhole(window)) await fetchView(this.#windowOf([0, 0, ...this.viewer.size], this.viewer.fittingScale), true);
    if (turn !== this.#turn) return;
    if (!sight.route) await this.prepare(false);
    performance.mark("detail");
  }

  #show(view, { mode, picture = foundPicture }, keepsPart = false) {
    const { found, classes } = view;
    const scale = keepsPart ? this.viewer.fittingScale : this.viewer.scale;
    this.#version = Math.max(this.#version, view.version);
    if (view.strokes) this.#put("strokes", view.window, strokesPicture(view, classes), keepsPart);
    if (found) this.#put("found", found.window, picture(found, mode, classes, scale, view.figures), keepsPart);
    else this.#layers.found = {};
    this.page.onView(view);
  }

  #draw(context) {
    if (!this.isOpen) return;
    const [{ photo, found, strokes }, { mode, showsStrokes }] = [this.#layers, this.page.sight()];
    [photo, mode === "photo" ? {} : found, showsStrokes ? strokes : {}].forEach((layer) => drawLayer(context, layer));
    this.page.draw(context);
  }
}
