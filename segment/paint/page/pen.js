// Strokes from a mouse, a pen, a finger or the keyboard, drawn at once while the server learns from them.
import { byId } from "../../reports/page/viewer.js";
import { trace } from "./shapes.js";

const ERASER_END = 5; // the button that a pen's other end presses
const ERASER_COLOR = "#ffffffb0";

export class Pen {
  tool = "brush";
  isMoving = false; // Space is held
  #unsaved = new Set();
  #hover = null;
  #byKeys = null;

  /** `page` gives isInUse(); paint(), the label and colour to use; and save(stroke), which resolves once that is shown. */
  constructor(easel, page) {
    Object.assign(this, { easel, viewer: easel.viewer, page });
    const host = byId("viewer");
    host.addEventListener("pointermove", (event) => {
      this.#hoverAt(event.target.matches("canvas") ? this.viewer.pointOf(event) : null);
    });
    host.addEventListener("pointerleave", () => this.#hoverAt(null));
    host.addEventListener("keydown", (event) => event.target === host && page.isInUse() && this.#onKey(event));
    host.addEventListener("blur", () => this.#lift());
  }

  press(event) {
    byId("viewer").focus({ preventScroll: true });
    const erases = event.button === ERASER_END;
    if (!erases && (event.button !== 0 || this.isMoving || this.tool === "move")) return null;
    return this.#begin(this.viewer.pointOf(event), erases);
  }

  /** The brush keeps its size on the screen, so zooming in paints finer. */
  get #width() {
    return Math.max(1, Math.round(byId("size").valueAsNumber / this.viewer.scale));
  }

  draw(context) {
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
    for (const { points, width, color, place } of this.#unsaved) {
      if (place !== this.easel.place) continue;
      Object.assign(context, { lineWidth: width, strokeStyle: color });
      context.beginPath();
      [points[0], ...points].forEach(([x, y], step) => context.lineTo(x + (step ? 0.5 : 0.49), y + 0.5));
      context.stroke();
    }
    if (!this.#hover || this.tool === "move") return;
    const brush = new Path2D();
    brush.arc(...this.#hover, this.#width / 2, 0, 2 * Math.PI);
    trace(context, brush, "#fff", this.viewer.scale, 1.5);
  }

  #hoverAt(point) {
    this.#hover = point;
    this.viewer.redraw();
  }

  #begin(point, erases) {
    const paint = erases || this.tool === "eraser" ? { label: null, color: ERASER_COLOR } : this.page.paint();
    const { isOpen, place, window } = this.easel;
    if (!isOpen || !paint) return null;
    const stroke = { ...paint, width: this.#width, points: [point.map(Math.floor)], place, window };
    const forget = () => {
      this.#unsaved.delete(stroke);
      this.viewer.draw();
    };
    this.#unsaved.add(stroke);
    this.viewer.redraw();
    this.easel.prepare(true).catch(() => {}); // the stroke itself will report any fault
    return {
      move: (to) => {
        if (place !== this.easel.place) return;
        if (String(to.map(Math.floor)) !== String(stroke.points.at(-1))) stroke.points.push(to.map(Math.floor));
        this.viewer.redraw();
      },
      cancel: forget,
      end: async () => {
        const start = performance.now();
        if (place === this.easel.place) stroke.window = this.easel.window;
        await this.page.save(stroke);
        forget();
        performance.measure("overlay", { start });
      },
    };
  }

  /** The viewer has moved the image already. The pen stays over the pane's centre. */
  #onKey(event) {
    if (event.key === "Enter" && this.#byKeys) this.#lift();
    else if (event.key === "Enter") this.#byKeys = this.#begin(this.viewer.centre, false);
    else if (event.key.startsWith("Arrow")) this.#byKeys?.move(this.viewer.centre);
    else return;
    this.#hoverAt(this.viewer.centre);
  }

  #lift() {
    this.#byKeys?.end();
    this.#byKeys = null;
  }
}
