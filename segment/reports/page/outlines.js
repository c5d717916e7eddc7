// Tints and outlines from a map of classes, at the screen's resolution.
// On file:// a picture's pixels cannot be read, so all the arithmetic is done by blending.
import { element } from "./viewer.js";

const TINT = 0.25;
const sheets = Array.from({ length: 3 }, () => element("canvas").getContext("2d"));

/** Blend a colour or another canvas into the whole of this one. */
function blend(sheet, mode, source, ...shift) {
  sheet.globalCompositeOperation = mode;
  if (source.canvas) return sheet.drawImage(source.canvas, shift[0] ?? 0, shift[1] ?? 0);
  sheet.fillStyle = source;
  sheet.fillRect(0, 0, sheet.canvas.width, sheet.canvas.height);
}

/** Whatever is not black becomes white. */
function threshold(sheet) {
  blend(sheet, "color-dodge", "#fff");
  blend(sheet, "saturation", "#000");
  blend(sheet, "color-dodge", "#fff");
}

/** Each class's own colour and that of its outline, from the swatches on the image's card. */
export const swatchesOf = ({ card }) =>
  [...card.querySelectorAll("span > i")].map(({ style }) => ({ color: style.backgroundColor, outline: style.borderColor }));

/** Draw the image's map on its photograph, as the file `overlay` has it. */
export function drawOutlines(context, map, image) {
  const [{ width, height }, [labels, colors, work]] = [context.canvas, sheets];
  if (!width || !height) return;
  for (const sheet of sheets) Object.assign(sheet.canvas, { width, height });
  labels.setTransform(context.getTransform());
  labels.imageSmoothingEnabled = false;
  labels.drawImage(map, 0, 0, ...image.size);
  labels.resetTransform();

  blend(colors, "copy", "#fff");
  for (const { color, outline } of swatchesOf(image)) {
    blend(work, "copy", labels);
    blend(work, "difference", color);
    threshold(work);
    blend(work, "lighten", outline);
    blend(colors, "darken", work);
  }
  blend(colors, "destination-in", labels); // uncounted pixels are transparent

  context.save();
  context.clip(new Path2D(`M0 0H${image.size[0]}V${image.size[1]}H0Z`));
  context.resetTransform();
  const opacity = context.globalAlpha;
  context.globalAlpha = TINT * opacity;
  blend(context, "source-over", colors);
  context.globalAlpha = opacity;

  // A border is where the colours differ from their neighbours. It has one colour on each side, so one always shows.
  blend(colors, "destination-over", "#000");
  const [borders, step] = [labels, Math.ceil(devicePixelRatio)];
  blend(borders, "copy", "#000");
  for (const shift of [[step, 0], [-step, 0], [0, step], [0, -step]]) {
    blend(work, "copy", colors);
    blend(work, "difference", colors, ...shift);
    blend(borders, "lighten", work);
  }
  threshold(borders);
  blend(colors, "multiply", borders);
  blend(borders, "difference", "#fff");
  blend(context, "multiply", borders);
  blend(context, "lighter", colors);
  context.restore();
}
