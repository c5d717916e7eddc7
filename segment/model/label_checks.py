"""Whether a model that was learnt from labels finds its classes, and if not, what is probably wrong with them."""

from collections.abc import Iterator, Sequence

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.base.wording import listing
from segment.io.annotations.legend import Legend
from segment.model.color_model import ColorModel
from segment.model.learning.labelled_samples import Samples

# Shares of a class's own labels that the model finds. Under the second, the left-out images' share decides.
# The hardest class of the real jobs has 0.36.
_NEVER, _SELDOM = 0.01, 0.2
_MOSTLY = 0.7  # Lower, and merely hard images are said to disagree with the others.
_FEW = 0.002  # a class's share of the labelled pixels, below which larger ones outweigh it
_SAMPLES_PER_IMAGE = 4000


def checked_classes(model: ColorModel, images: Sequence[Samples], legend: Legend) -> list[str]:
    """Refuse a model that never finds a class. The notices are about images whose labels disagree with the rest."""
    own = np.array([_confusion(model, samples, legend) for samples in images])
    total, left_out = own.sum(axis=0), None if model.accuracy is None else model.accuracy.confusion
    mixed_up = dict(_disagreements(own, [samples.image for samples in images], legend))
    for label in np.flatnonzero(total.any(axis=1)).tolist():
        found = total[label, label] / total[label].sum()
        # A class of one image cannot be found when that image is left out.
        if left_out is not None and found < _SELDOM and np.count_nonzero(own[:, label].any(axis=1)) > 1:
            found = min(found, left_out[label, label] / max(left_out[label].sum(), 1))
        if found < _NEVER:
            rival = int(np.where(np.arange(len(total)) == label, -1, total[label]).argmax())
            failure = (
                f"the model never finds {_called(legend, label)}, and takes it for {_called(legend, rival)}. "
                f"Likely cause: {mixed_up.get(label) or _cause(model, legend, total, label, rival)}"
            )
            if left_out is not None or model.reach:
                raise InvalidValue(failure)
            mixed_up[label] = failure  # Colour alone, on one image, is a trial of what colour can do.
    return list(mixed_up.values())


def _confusion(model: ColorModel, samples: Samples, legend: Legend) -> Doubles:
    """(true class, found class) in pixels, on an image that the model was trained on."""
    table = np.zeros((len(model.names) + 1, len(model.names)))
    if samples.values:
        few = samples.thinned(min(1, _SAMPLES_PER_IMAGE / samples.counts.sum()))
        cells = (
            np.repeat(legend.table(few.values), few.counts),
            model.sample_probabilities(few.rows).argmax(0),
        )
        np.add.at(table, cells, np.repeat(few.areas / few.counts, few.counts))
    return table[:-1]


def _called(legend: Legend, label: int) -> str:
    name, key = legend.names[label], legend.keys[label][0]
    return name if name == f"class {key}" else f"{name} (value {key})"


def _disagreements(tables: Doubles, names: Sequence[str], legend: Legend) -> Iterator[tuple[int, str]]:
    """Where the model finds a class in some of its own images, but takes it in others for one that it finds too."""
    is_mostly = tables > _MOSTLY * tables.sum(axis=2, keepdims=True)
    is_found = is_mostly.any(axis=0).diagonal()
    is_taken = is_mostly & ~np.eye(len(is_found), dtype=np.bool_) & is_found
    # A class that is found nowhere has a cause of its own, unless it and its rival are never labelled together.
    areas = tables.sum(axis=2)
    is_taken &= is_found[:, None] | (areas.T @ areas == 0)
    for label, other in np.argwhere(is_taken.any(axis=0)).tolist():
        images = listing(np.array(names)[is_taken[:, label, other]])
        notice = (
            f"{_called(legend, label)} in {images} looks like {_called(legend, other)} in the other images, "
            "so either they are hard to tell apart, or a value does not mean the same in every image"
        )
        yield label, notice


def _cause(model: ColorModel, legend: Legend, table: Doubles, label: int, rival: int) -> str:
    hint = ""
    if len(table) > 2 and any(legend.keys[one][0] in (0, "#000000") for one in (label, rival)):
        hint = "; if 0 means not labelled, set unlabelled to 0 and give it no name"
    if table[label].sum() < _FEW * table.sum():
        return f"too few of its pixels are labelled, so label more of it{hint}"
    remedy = "" if model.reach else ", or learn with texture"
    return f"the two look alike; merge them, check that the labels belong to these images{remedy}{hint}"
