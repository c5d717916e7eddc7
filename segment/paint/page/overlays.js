// The server's planes of bytes as pictures to lay over the photograph.

const [TINT, FAINT_TINT] = [120, 30];
const MOST_OUTLINED = 4e6; // points
const DOUBT_COLOR = [255, 0, 200];

const KIND_COLORS = ["#ffe600", "#ff5ce1", "#5cff7a", "#ff9d2e"];
const LINE_COLORS = [null, "#000000", "#4f7dff", "#ffffff"]; // as in measured.py: clear, rim, rejected, marker; then the kinds
const VEILS = { 254: [255, 0, 255, 170], 255: [0, 0, 0, 130] }; // over unsure pixels, and those that are not counted

export const kindColor = (at) => KIND_COLORS[at % KIND_COLORS.length];

const rgbOf = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

/** A pixel for each value of a byte; `entry` gives its red, green, blue and alpha, or nothing. */
function table(entry) {
  const bytes = new Uint8ClampedArray(4 * 256);
  for (let value = 0; value < 256; value++) bytes.set(entry(value) ?? [], 4 * value);
  return new Uint32Array(bytes.buffer);
}

const classTable = (classes, alpha) => table((label) => classes[label] && [...rgbOf(classes[label].color), alpha]);

const [DARK, LIGHT] = table((value) => [[0, 0, 0, 255], [255, 255, 255, 255]][value]);

function canvasOf(pixels, columns) {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer), columns);
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function lookedUp(values, colors) {
  const pixels = new Uint32Array(values.length);
  for (let at = 0; at < values.length; at++) pixels[at] = colors[values[at]];
  return pixels;
}

const picture = (values, window, colors) => canvasOf(lookedUp(values, colors), window[4]);

/**
 * Each border is a dark line beside a light one, so one of them shows on any ground.
 * The labels are first brought to the size of the screen, so the lines are as wide at any zoom.
 */
function outlined(labels, [, , width, height, columns, rows], classes, scale) {
  const zoom = Math.min(scale, Math.sqrt(MOST_OUTLINED / (width * height)));
  const [across, down] = [width, height].map((side) => Math.max(1, Math.round(side * zoom)));
  const values = new Uint8Array(across * down);
  for (let y = 0, at = 0; y < down; y++) {
    const start = Math.floor(((y + 0.5) * rows) / down) * columns;
    for (let x = 0; x < across; x++) values[at++] = labels[start + Math.floor(((x + 0.5) * columns) / across)];
  }
  const pixels = lookedUp(values, classTable(classes, FAINT_TINT));
  const line = (at, other) => {
    if (values[at] === values[other]) return;
    pixels[values[at] < values[other] ? at : other] = DARK;
    pixels[values[at] < values[other] ? other : at] = LIGHT;
  };
  for (let at = 0; at < values.length; at++) {
    if (at % across) line(at, at - 1);
    if (at >= across) line(at, at - across);
  }
  return canvasOf(pixels, across);
}

export const strokesPicture = (view, classes) => picture(view.strokes, view.window, classTable(classes, 255));

export function foundPicture({ labels, shades, window }, mode, classes, scale) {
  if (mode === "classes") return picture(labels, window, classTable(classes, TINT));
  if (mode === "outlines") return outlined(labels, window, classes, scale);
  if (mode === "probability") return picture(shades, window, table((grey) => [grey, grey, grey, 255]));
  if (mode === "doubt") {
    return picture(shades, window, table((doubt) => [...DOUBT_COLOR.map((part) => (part * doubt) / 255), 130 + doubt / 2]));
  }
  return null;
}

/** The objects' outlines. The classes show below them if that is the view, or if nothing is counted. */
export function measuredPicture(found, mode, classes, scale, { objects }) {
  const { labels, shades, window } = found;
  const lines = table((value) => value ? [...rgbOf(LINE_COLORS[value] ?? kindColor(value - LINE_COLORS.length)), 255] : null);
  const below = objects && mode === "outlines" ? null : foundPicture(found, mode, classes, scale);
  const canvas = picture(labels, window, table((label) => VEILS[label]));
  for (const layer of [below, objects && picture(shades, window, lines)]) {
    if (layer) canvas.getContext("2d").drawImage(layer, 0, 0, canvas.width, canvas.height);
  }
  return canvas;
}
