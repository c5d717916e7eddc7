// Panes that show one image with a shared zoom and pan. The gallery and the paint page both use it.

const MOST_ZOOM = 64;
const ZOOM_STEP = 1.5;
const KEY_STEP = 40;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export const byId = (id) => document.getElementById(id);

/** A new element. Strings among the children stay text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const plural = (count, thing) => `${count.toLocaleString()} ${thing}${count === 1 ? "" : "s"}`;
export const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

/** Draw a picture over a part of the image. Enlarged pixels stay square. */
export function drawOver(context, picture, [x, y, width, height], source = [0, 0, picture.width, picture.height]) {
  context.imageSmoothingEnabled = (context.getTransform().a * width) / source[2] < 3;
  context.imageSmoothingQuality = "medium"; // or thin lines break up when they are reduced
  context.drawImage(picture, ...source, x, y, width, height);
}

export class Viewer {
  /** Offered each press. It returns null to leave it for panning, or else {move(point), end(), cancel()}. */
  onPress = () => null;
  onMove = () => {};
  size = [1, 1];
  scale = 1;
  centre = [0, 0];
  #isFitted = true;
  #frame = 0;
  #pointers = new Map();
  #tool = null;

  /** There is a pane for each of the painters, which get a context in the image's coordinates. */
  constructor(host, painters) {
    this.painters = painters;
    this.panes = painters.map(() => element("canvas"));
    const button = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);
    this.readout = button("", "Fit the window (0)", () => this.fit());
    const zoomOut = button("−", "Zoom out (−)", () => this.zoom(1 / ZOOM_STEP));
    const zoomIn = button("+", "Zoom in (+)", () => this.zoom(ZOOM_STEP));
    host.prepend(...this.panes, element("div", { className: "zoom" }, zoomOut, this.readout, zoomIn));
    this.panes.forEach((pane) => this.#listenTo(pane));
    host.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#moved())).observe(this.panes[0]);
  }

  get room() {
    return [this.panes[0].clientWidth, this.panes[0].clientHeight];
  }

  get fittingScale() {
    return Math.min(MOST_ZOOM, ...this.room.map((side, axis) => Math.max(side, 1) / this.size[axis]));
  }

  /** The visible whole pixels, as x, y, width and height. */
  get visible() {
    const [left, top] = this.#toImage([0, 0]).map((place) => Math.max(0, Math.floor(place)));
    const [right, bottom] = this.#toImage(this.room).map((place, axis) => Math.min(this.size[axis], Math.ceil(place)));
    return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)];
  }

  show(size) {
    this.size = size;
    this.fit();
  }

  fit() {
    this.scale = this.fittingScale;
    this.centre = this.size.map((side) => side / 2);
    this.#isFitted = true;
    this.#moved();
  }

  /** Show a part of an image of that size, as large as it fits. */
  look(size, centre, extent) {
    const scale = Math.min(MOST_ZOOM, ...this.room.map((side, axis) => Math.max(side, 1) / extent[axis]));
    Object.assign(this, { size, centre, scale });
    this.#isFitted = false;
    this.#moved();
  }

  /** The place in the pane stays where it is. */
  zoom(factor, place = this.room.map((side) => side / 2)) {
    if (this.scale * factor <= this.fittingScale) return this.fit();
    const before = this.#toImage(place);
    this.scale = Math.min(MOST_ZOOM, this.scale * factor);
    this.pan(this.#toImage(place).map((after, axis) => (after - before[axis]) * this.scale));
  }

  pan(shift) {
    this.centre = this.centre.map((at, axis) => Math.min(this.size[axis], Math.max(0, at - shift[axis] / this.scale)));
    this.#isFitted = false;
    this.#moved();
  }

  pointOf(event) {
    return this.#toImage(placeOf(event, this.panes.includes(event.target) ? event.target : this.panes[0]));
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const [width, height] = this.room.map((side) => Math.round(side * devicePixelRatio));
    const scale = this.scale * devicePixelRatio;
    this.panes.forEach((pane, place) => {
      if (pane.width !== width || pane.height !== height) Object.assign(pane, { width, height });
      const context = pane.getContext("2d");
      context.reset();
      context.setTransform(scale, 0, 0, scale, width / 2 - scale * this.centre[0], height / 2 - scale * this.centre[1]);
      this.painters[place](context);
    });
  }

  #toImage(place) {
    return this.room.map((side, axis) => this.centre[axis] + (place[axis] - side / 2) / this.scale);
  }

  #moved() {
    this.readout.textContent = `${Math.round(100 * this.scale)}%`;
    this.redraw();
    this.onMove();
  }

  #listenTo(pane) {
    pane.onpointerdown = (event) => {
      if (this.#tool && event.pointerType === "touch" && event.isPrimary) return; // a hand resting beside the pen
      if (event.pointerType === "pen") this.#pointers.clear();
      pane.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, placeOf(event, pane));
      this.#tool?.cancel(); // a second finger: the first was the start of a pinch
      this.#tool = this.#pointers.size === 1 ? this.onPress(event) : null;
    };
    pane.onpointermove = (event) => this.#pointers.has(event.pointerId) && this.#drag(event, pane);
    pane.onpointerup = pane.onpointercancel = (event) => {
      if (!this.#pointers.delete(event.pointerId)) return;
      this.#tool?.[event.type === "pointerup" ? "end" : "cancel"]();
      this.#tool = null;
    };
    pane.onwheel = (event) => {
      event.preventDefault();
      const rate = event.deltaMode ? 0.06 : event.ctrlKey ? 0.01 : 0.002; // lines, a touchpad's pinch, pixels
      this.zoom(Math.exp(-event.deltaY * rate), placeOf(event, pane));
    };
    pane.oncontextmenu = (event) => event.preventDefault();
  }

  #drag(event, pane) {
    if (this.#tool) {
      const steps = event.getCoalescedEvents?.() ?? [];
      return (steps.length ? steps : [event]).forEach((step) => this.#tool.move(this.#toImage(placeOf(step, pane))));
    }
    const [from, to] = [this.#pointers.get(event.pointerId), placeOf(event, pane)];
    this.#pointers.set(event.pointerId, to);
    const other = [...this.#pointers.values()].find((place) => place !== to);
    if (!other) return this.pan([to[0] - from[0], to[1] - from[1]]);
    this.pan([(to[0] - from[0]) / 2, (to[1] - from[1]) / 2]);
    const gap = (place) => Math.hypot(place[0] - other[0], place[1] - other[1]) || 1;
    this.zoom(gap(to) / gap(from), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.pan(ARROWS[event.key].map((way) => way * (event.shiftKey ? 4 : KEY_STEP)));
    else if (event.key === "+" || event.key === "=") this.zoom(ZOOM_STEP);
    else if (event.key === "-") this.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}

function placeOf(event, pane) {
  const box = pane.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}
