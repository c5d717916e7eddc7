// The server's planes of bytes as pictures to lay over the photograph.

const TINT = 120;
const DOUBT_COLOR = [255, 0, 200];

const rgbOf = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

/** A pixel for each value of a byte; `entry` gives its red, green, blue and alpha, or nothing. */
function table(entry) {
  const bytes = new Uint8ClampedArray(4 * 256);
  for (let value = 0; value < 256; value++) bytes.set(entry(value) ?? [], 4 * value);
  return new Uint32Array(bytes.buffer);
}

const classTable = (classes, alpha) => table((label) => classes[label] && [...rgbOf(classes[label].color), alpha]);

/** Values are looked up in `inside`, or in `border` where a neighbour differs. */
function picture(values, window, inside, border) {
  const [columns, rows] = window.slice(4);
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < values.length; at++) pixels[at] = inside[values[at]];
  const line = (at, other) => {
    pixels[at] = border[values[at]];
    pixels[other] = border[values[other]];
  };
  for (let row = 0; border && row < rows; row++) {
    for (let at = row * columns, last = at + columns - 1; at <= last; at++) {
      if (at < last && values[at] !== values[at + 1]) line(at, at + 1);
      if (row > 0 && values[at] !== values[at - columns]) line(at, at - columns);
    }
  }
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export const strokesPicture = (view, classes) => picture(view.strokes, view.window, classTable(classes, 255));

export function foundPicture({ labels, shades, window }, mode, classes) {
  if (mode === "classes") return picture(labels, window, classTable(classes, TINT));
  if (mode === "outlines") return picture(labels, window, classTable(classes, 20), classTable(classes, 230));
  if (mode === "probability") return picture(shades, window, table((grey) => [grey, grey, grey, 255]));
  if (mode === "doubt") {
    return picture(shades, window, table((doubt) => [...DOUBT_COLOR.map((part) => (part * doubt) / 255), 130 + doubt / 2]));
  }
  return null;
}
