"""What ``card`` adds to the labelling of a photograph of 12 megapixels."""

import cv2

from benchmarks.measure import figure
from segment import fit_model, read_image


def run(data):
    for name in ("plantcv_source1_img.jpg", "garden_wrong_wb.png"):
        photo = read_image(data / "cards" / name)
        zoom = (12e6 / (photo.shape[0] * photo.shape[1])) ** 0.5
        photo = cv2.resize(photo, None, fx=zoom, fy=zoom)
        model = fit_model(photo, card=True)
        taken = sorted(model.segment(photo).timings["card"] for _ in range(7))[3]
        figure(f"finding the card and correcting 12 MP, {name}", taken, "s", "<= 0.3")
