"""The manual's recipes beside their alternatives, against true labels."""

from pathlib import Path

import numpy as np
from PIL import Image

from evaluation import jobs
from segment import fit_model, read_image

SHARED = {
    f"--shared -k {k} --space {space}": {"k": k, "space": space}
    for space in ("lab", "chroma")
    for k in (2, 3, 4, 6)
}
LABELLING = {"defaults": {}, "--smooth 1": {"smooth": 1}}
MASKS = {
    **LABELLING,
    "--smooth 1 --min-area 30": {"smooth": 1, "min_area": 30},
    "--min-confidence 0.9": {"min_confidence": 0.9},
    **{
        f"--smooth 1 --min-confidence {least}": {"smooth": 1, "min_confidence": least}
        for least in (0.9, 0.999)
    },
}


def row(title, *values):
    print(
        f"{title:<44}"
        + "".join(f"{value:>12}" if isinstance(value, str) else f"{value:12.3f}" for value in values),
        flush=True,
    )


def confusions(model, images, truths, **options):
    """(images, true class, label) pixel counts."""
    pairs = (
        truth.astype(np.uint16) << 8 | model.segment(image, **options).labels
        for image, truth in zip(images, truths, strict=True)
    )
    return np.array([np.bincount(pair.ravel(), minlength=1 << 16).reshape(256, 256)[:254] for pair in pairs])


def plant_iou(model, images, truths):
    """Each class is called what most of it is, as a user who looked at the gallery would."""
    soil, plant = confusions(model, images, truths).sum(axis=0)[:2, :254]
    return plant[plant > soil].sum() / (plant.sum() + soil[plant > soil].sum())


def cover(data, split):
    wheat, train = jobs.load(data, "wheat", split), jobs.load(data, "wheat", "train")
    field = read_image(data / "measure" / "soy_ortho.tif")
    mask = np.asarray(Image.open(data / "measure" / "mask.tif"))[:, : field.shape[1]]
    row("Cover: IoU of the plants", "wheat", "soybean")
    for title, options in SHARED.items():
        row(title, *(plant_iou(fit_model(job[0], **options), *job) for job in (wheat[1:], ([field], [mask]))))
    row("named classes", plant_iou(jobs.named_classes(train), *wheat[1:]))
    row("--labels", plant_iou(fit_model(train.images, labels=train.labels), *wheat[1:]))


def severity(data, split):
    leaves, train = jobs.load(data, "coffee", split), jobs.load(data, "coffee", "train")
    paper, healthy, lesion = (
        np.vstack([image[labels == label] for image, labels in zip(*train[1:], strict=True)])[None]
        for label in range(3)
    )
    swatches = {"paper": "white", "healthy": healthy, "lesion": lesion}
    models = {
        "paper=white, --no-robust": (fit_model(classes=swatches, robust=False), {}),
        "paper=white, --space chroma": (fit_model(classes=swatches, space="chroma"), {}),
        **{
            f"paper=white, {title}": (fit_model(classes=swatches), options)
            for title, options in LABELLING.items()
        },
        **{
            f"paper=paper.png, {title}": (fit_model(classes={**swatches, "paper": paper}), options)
            for title, options in LABELLING.items()
        },
        "--labels": (fit_model(train.images, labels=train.labels), {}),
    }
    row("Severity on coffee leaves", "lesion IoU", "points off")
    for title, (model, options) in models.items():
        tables = confusions(model, *leaves[1:], **options)[:, :3, :3]
        true, found, both = tables.sum(axis=2), tables.sum(axis=1), tables[:, 2, 2].sum()
        errors = found[:, 2] / found[:, 1:].sum(axis=1) - true[:, 2] / true[:, 1:].sum(axis=1)
        row(title, both / (true[:, 2].sum() + found[:, 2].sum() - both), 100 * np.abs(errors).mean())


def masks(data, split):
    figures = []
    for job in jobs.JOBS:
        model, scored = jobs.named_classes(jobs.load(data, job, "train")), jobs.load(data, job, split)
        tables = [confusions(model, *scored[1:], **options).sum(axis=0) for options in MASKS.values()]
        figures.append(
            [(table[:, :254].sum() / table.sum(), table.trace() / table[:, :254].sum()) for table in tables]
        )
    row("Masks: means over the jobs", "labelled", "right")
    for title, pair in zip(MASKS, np.mean(figures, axis=0), strict=True):
        row(title, *pair)


def evaluate(data_folder: Path, split: str = "val") -> None:
    for part in (cover, severity, masks):
        part(data_folder, "test" if split == "val" else "train")
        print()
