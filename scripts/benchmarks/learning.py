"""Learning from four labelled images of one megapixel, and labelling a fifth, beside filters and a forest.

The masks give a model with fine features, and the strokes one without.
"""

import tempfile
from pathlib import Path

from benchmarks.measure import SEGMENT, faster, figure, photographs, run_once, seconds
from evaluation import forest, jobs
from segment import fit_model


def run(data):
    train, test = jobs.load(data, "nuclei", "train"), jobs.load(data, "nuclei", "test")
    strokes = jobs.load(data, "nuclei", "train", "strokes")
    model = compare(train, strokes, test.images[0], test.labels[0])
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        command = [*SEGMENT, "run", photographs(data)[-1], "--model", path, "-o", folder]
        figure(
            "peak memory of segment run on 24 MP, with fine features", run_once(command)[1], "MB", "<= 700"
        )


def compare(train, strokes, image, truth):
    ours, model = seconds(lambda: fit_model(train.images, labels=train.labels))
    theirs, trees = seconds(lambda: forest.fit(train.images, train.labels), 0)
    faster("fitting, with each image left out too, against the forest", ours, theirs, ">= 10")
    ours, result = seconds(lambda: model.segment(image), 21)
    theirs, labels = seconds(lambda: forest.label(trees, image), 1)
    faster("labelling with fine features against the forest", ours, theirs, ">= 40")
    coarse = fit_model(strokes.images, labels=strokes.labels)
    assert model.ensemble.fine and not coarse.ensemble.fine
    faster("labelling without them", seconds(lambda: coarse.segment(image), 21)[0], theirs, ">= 100")
    for name, found in (("ours", result.labels), ("the forest", labels)):
        figure(f"mean IoU on that image, {name}", jobs.scores([found], [truth], len(train.names)).iou, "")
    return model
