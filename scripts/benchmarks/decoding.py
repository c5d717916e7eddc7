"""The default call against the time that Pillow takes merely to decode the JPEG, and on tiny crops."""

from PIL import Image

from benchmarks.measure import faster, photographs, seconds, within
from benchmarks.peers import K, mixture
from segment import read_image, segment_image


def run(data):
    ours, decoding = [], []
    for path in photographs(data, 6):
        image = read_image(path)
        ours.append(seconds(lambda image=image: segment_image(image), 15)[0])
        decoding.append(seconds(lambda path=path: Image.open(path).load())[0])
        within(f"segment_image against decoding {path.name}", ours[-1], decoding[-1], "<= 0.8")
    within("segment_image against decoding, 6 MP and up", ours, decoding, "<= 0.8")
    crops = [
        read_image(path)[at : at + 64, at : at + 64] for path in photographs(data, 0, 1) for at in (100, 300)
    ]
    ours = [seconds(lambda crop=crop: segment_image(crop, K), 31)[0] for crop in crops]
    theirs = [seconds(lambda crop=crop: mixture(crop.reshape(-1, 3)), 3)[0] for crop in crops]
    faster("64 x 64 crops against scikit-learn GaussianMixture", ours, theirs, ">= 20")
