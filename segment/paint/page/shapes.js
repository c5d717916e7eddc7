// Shapes on the photograph, as drawings.py describes them, and the ruler. Points are in the image's pixels.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const middleOf = ({ points }) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

export function pathOf(shape) {
  const [{ kind, points, rows = 1, columns = 1 }, path] = [shape, new Path2D()];
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  if (kind === "circle") path.arc(...middleOf(shape), distance([x0, y0], [x1, y1]) / 2, 0, 2 * Math.PI);
  else if (kind === "rectangle") {
    const [width, height] = [(x1 - x0) / columns, (y1 - y0) / rows];
    for (let row = 0; row < rows; row++) path.rect(x0, y0 + row * height, x1 - x0, height);
    for (let column = 0; column < columns; column++) path.rect(x0 + column * width, y0, width, y1 - y0);
  } else [...points, points[0]].forEach((point) => path.lineTo(...point));
  return path;
}

/** A light line on a dark one shows on any picture. Widths are on the screen. */
export function trace(context, path, color, scale, width = 2) {
  context.lineJoin = "round";
  for (const [strokeStyle, wide] of [["#000", width + 2], [color, width]]) {
    Object.assign(context, { strokeStyle, lineWidth: wide / scale });
    context.stroke(path);
  }
}

export function caption(context, text, [x, y], scale) {
  context.save();
  context.translate(x, y);
  context.scale(1 / scale, 1 / scale);
  Object.assign(context, { font: "600 13px system-ui", textAlign: "center", strokeStyle: "#000", fillStyle: "#fff", lineWidth: 3 });
  context.strokeText(text, 0, -12);
  context.fillText(text, 0, -12);
  context.restore();
}
