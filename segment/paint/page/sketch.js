// Drawing and moving shapes with a mouse, a finger or the keyboard. A drag does what a click at each of its ends would.
import { byId } from "../../reports/page/viewer.js";
import { caption, distance, middleOf, pathOf, trace } from "./shapes.js";

const [SLIP, GRIP] = [5, 12]; // on the screen: the movement within a click, and the reach of a handle
export const COLORS = { mask: "#fff", zones: "#4df0ff", ruler: "#ff9d2e" };

const handlesOf = (shape) => (shape.kind === "line" ? shape.points : [...shape.points, middleOf(shape)]);

export class Sketch {
  shapes = { mask: [], zones: [], ruler: [] };
  tool = null; // {role, kind}, until its shape is finished
  chosen = null; // {role, at}
  hidden = null; // a role
  #corners = [];
  #hover = null;
  #pressed = null;

  /** `page` gives isInUse() and complete(tool, points), and hears of onShapes(role, shapes), onChoice() and onClick(point). */
  constructor(viewer, page) {
    Object.assign(this, { viewer, page });
    const [host, pane] = [byId("viewer"), viewer.panes[0]];
    pane.addEventListener("pointermove", (event) => {
      if (this.#pressed && distance(this.#pressed, [event.clientX, event.clientY]) > SLIP) this.#pressed = null;
      this.#hoverAt(viewer.pointOf(event));
    });
    pane.addEventListener("pointerup", (event) => {
      if (this.#pressed && event.isPrimary) this.#click(viewer.pointOf(event));
      this.#pressed = null;
    });
    host.addEventListener("keydown", (event) => {
      if (event.target !== host || !page.isInUse()) return;
      if (event.key === "Enter") this.#click([...viewer.centre]);
      if (event.key.startsWith("Arrow")) this.#hoverAt(viewer.centre);
    });
  }

  get shape() {
    return this.chosen && this.shapes[this.chosen.role][this.chosen.at];
  }

  get #shown() {
    return Object.entries(this.shapes).filter(([role]) => role !== this.hidden);
  }

  use(tool) {
    [this.tool, this.chosen, this.#corners] = [tool, null, []];
    this.page.onChoice();
  }

  /** Change the chosen shape or, with null, remove it. */
  edit(change) {
    if (!this.shape) return;
    const { role, at } = this.chosen;
    const shapes = this.shapes[role].toSpliced(at, 1, ...(change ? [{ ...this.shape, ...change }] : []));
    if (!change) this.chosen = null;
    this.page.onShapes(role, shapes);
  }

  press(event) {
    byId("viewer").focus({ preventScroll: true });
    if (event.button !== 0) return null;
    const start = this.viewer.pointOf(event);
    this.#pressed = [event.clientX, event.clientY];
    if (!this.tool) return this.#grab(start);
    if (this.tool.kind === "polygon" || this.#corners.length) return null;
    return {
      move: (to) => !this.#isNear(start, to, SLIP) && (this.#corners = [start]),
      cancel: () => (this.#corners = []),
      end: () => this.#corners.length && this.#click(this.#hover),
    };
  }

  draw(context) {
    const { scale } = this.viewer;
    for (const [role, shapes] of this.#shown) {
      for (const shape of shapes) {
        trace(context, pathOf(shape), COLORS[role], scale, shape === this.shape ? 3 : 1.5);
        if (shape.name) caption(context, shape.name, middleOf(shape), scale);
        if (!this.tool) this.#drawHandles(context, handlesOf(shape), COLORS[role], shape === this.shape ? 5 : 3);
      }
    }
    if (!this.tool || !this.#hover) return;
    const points = [...this.#corners, this.#hover];
    trace(context, pathOf(this.page.complete(this.tool, points)), COLORS[this.tool.role], scale);
    this.#drawHandles(context, points, COLORS[this.tool.role], 3);
  }

  #drawHandles(context, points, color, radius) {
    for (const point of points) {
      const ring = new Path2D();
      ring.arc(...point, radius / this.viewer.scale, 0, 2 * Math.PI);
      trace(context, ring, color, this.viewer.scale);
    }
  }

  #isNear(a, b, reach = GRIP) {
    return distance(a, b) * this.viewer.scale <= reach;
  }

  #hoverAt(point) {
    this.#hover = point;
    if (this.tool) this.viewer.redraw();
  }

  /** A handle moves its point, and the one in the middle the whole shape. */
  #grab(start) {
    const handles = this.#shown.flatMap(([role, shapes]) =>
      shapes.flatMap((shape, at) => handlesOf(shape).map((point, corner) => ({ role, at, corner, point }))),
    );
    const [near] = handles.sort((a, b) => distance(a.point, start) - distance(b.point, start));
    this.chosen = near && this.#isNear(near.point, start) ? near : null;
    this.page.onChoice();
    if (!this.chosen) return null;
    const [{ role, at, corner }, { points }] = [near, this.shape];
    let latest = points;
    const show = (moved) => {
      latest = moved;
      if (this.shapes[role][at]) this.shapes[role] = this.shapes[role].with(at, { ...this.shapes[role][at], points: moved });
      this.viewer.redraw();
    };
    return {
      move: (to) => {
        const shifted = (point) => point.map((value, axis) => value + to[axis] - start[axis]);
        show(points.map((point, each) => (corner === each || corner === points.length ? shifted(point) : point)));
      },
      cancel: () => show(points),
      end: () => {
        const moved = latest;
        show(points);
        if (!this.#pressed) this.edit({ points: moved });
      },
    };
  }

  /** A polygon ends with a click on its first corner, or a second one on its last. */
  #click(point) {
    if (!this.tool) return this.page.onClick(point);
    const [corners, { role, kind }] = [this.#corners, this.tool];
    const isRepeated = corners.length > 0 && [corners[0], corners.at(-1)].some((end) => this.#isNear(end, point, SLIP + 2));
    if (!isRepeated) corners.push(point);
    this.#hoverAt(point);
    if (kind === "polygon" ? !isRepeated || corners.length < 3 : corners.length < 2) return;
    const shapes = [...(role === "ruler" ? [] : this.shapes[role]), this.page.complete(this.tool, corners)];
    [this.tool, this.#corners, this.chosen] = [null, [], { role, at: shapes.length - 1 }];
    this.page.onShapes(role, shapes);
  }
}
