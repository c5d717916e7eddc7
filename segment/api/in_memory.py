"""The public calls on images and points in memory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from segment.base.journal import Journal
from segment.base.public import public
from segment.base.request import UNUSED_BESIDE_CLASSES, UNUSED_ON_ITS_OWN_FIT, UNUSED_ON_LEARNING, Request
from segment.base.rules import ValueRange
from segment.base.settings import (
    ChannelOrder,
    ClassCount,
    Colors,
    Covariance,
    Fitting,
    Labelling,
    Learning,
    Merging,
    Method,
    Reading,
    Space,
    Starts,
)
from segment.base.workers import Workers
from segment.io.image_types import ImageSource, unused_on
from segment.mixture.methods import fit_rows
from segment.mixture.mixture import Mixture
from segment.model.color_model import ColorModel
from segment.model.segmentation import Segmentation
from segment.regions.finding import Regions, regions_of
from segment.run.inputs import given_images
from segment.run.runner import named_model, segment_given, segment_source
from segment.run.scheduling import NoticeList, OneByOne
from segment.run.sources.source import WholeImage
from segment.run.task import Task


def _unused(request: Request, image: ImageSource) -> list[str]:
    # The examples of named classes may be arrays, whatever the image is.
    reasons = unused_on(image) | UNUSED_ON_ITS_OWN_FIT if request.guides.classes is None else {}
    return request.unused_option_notices(**reasons)


@public
def segment_image(
    image: ImageSource,
    k: ClassCount | None = None,
    *,
    method: Method = Fitting.method,
    space: Space = Fitting.space,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    robust: bool = Fitting.robust,
    init: Starts = Fitting.init,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    classes: Mapping[str, Any] | None = None,
    scribbles: ImageSource | None = None,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    min_confidence: float = Labelling.min_confidence,
    reject_unfamiliar: bool = Labelling.reject_unfamiliar,
    smooth: float = Labelling.smooth,
    min_area: int = Labelling.min_area,
    match_light: bool = Labelling.match_light,
    threads: int | None = None,
) -> Segmentation:
    """Fit k classes to every pixel of an image, and label the pixels.

    Parameters
    ----------
    image : path, bytes, open file, PIL image or array
        An array is (H, W) or (H, W, channels), and is never modified.
    {options}

    Examples
    --------
    >>> result = segment_image("images/coffee.png", k=4)
    >>> result.labels.shape, len(result.classes)
    ((400, 600), 4)
    """
    request = Request.of(locals())
    return segment_given(image, request, _unused(request, image))


@public
def fit_model(
    images: ImageSource | Iterable[ImageSource] | None = None,
    k: ClassCount | None = None,
    *,
    method: Method = Fitting.method,
    space: Space = Fitting.space,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    robust: bool = Fitting.robust,
    init: Starts = Fitting.init,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    classes: Mapping[str, Any] | None = None,
    scribbles: ImageSource | None = None,
    labels: ImageSource | Iterable[ImageSource] | None = None,
    names: str | Sequence[str] | None = None,
    unlabelled: int | None = None,
    texture: bool = Learning.texture,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    match_light: bool = Labelling.match_light,
    threads: int | None = None,
) -> ColorModel:
    """Fit one model to all the pixels of one image or many, or learn one from their ``labels``.

    Parameters
    ----------
    images : an image, or any iterable of them
        They are read one at a time, so any number fit; ``match_light`` goes through them twice, and so keeps
        what an iterator yields. With ``classes``, none is needed.
    {options}

    Examples
    --------
    >>> model = fit_model(["images/coffee.png", "images/chelsea.png"], k=5)
    >>> len(model.segment("images/coffee.png").classes)
    5
    """
    request = Request.of(locals())
    heard = NoticeList()
    schedule, reasons = OneByOne(watcher=heard), unused_on(images)
    if model := named_model(request, Journal(heard.notices)):
        reasons = UNUSED_BESIDE_CLASSES
    elif labels is None:
        from segment.run.pooling import pooled_model

        model = pooled_model(given_images(images), request, schedule)
    else:
        from segment.run.labelled import learn
        from segment.run.labelled_inputs import labelled_images

        model = learn(labelled_images(images, labels), request, schedule)
        reasons |= UNUSED_ON_LEARNING
    unused = request.unused_option_notices(**reasons)
    return replace(model, notices=tuple(dict.fromkeys([*unused, *heard.notices, *model.notices])))


@public
def fit_points(
    points: ArrayLike,
    k: ClassCount | None = None,
    *,
    weights: ArrayLike | None = None,
    method: Method = Fitting.method,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    init: Starts = Fitting.init,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    threads: int | None = None,
) -> Mixture:
    """Fit a mixture to points that need not be colours.

    Parameters
    ----------
    points : (N, D) array
        D is at most 16.
    weights : (N,) array, optional
        A weight counts as that many copies of its point.
    {options}

    Examples
    --------
    >>> fit_points([[0.0], [0.2], [9.9], [10.1]], 2).means.round(1).tolist()
    [[0.1], [10.0]]
    """
    request = Request.of(locals())
    mixture = fit_rows(points, weights, request.fitting, Workers(request.running.threads), Journal())
    is_rare = isinstance(init, str) and init == "rare"
    unused = request.unused_option_notices(
        **({"init": "as rare on points, which need not be colours"} if is_rare else {})
    )
    return replace(mixture, notices=tuple(unused))


@public
def find_regions(
    image: ImageSource,
    *,
    scale: float = Merging.scale,
    count: int | None = None,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    seed: int = Fitting.seed,
    threads: int | None = None,
) -> Regions:
    """Divide an image into connected regions of like colour and texture.

    The regions at one scale are unions of those at a smaller one.

    Parameters
    ----------
    image : path, bytes, open file, PIL image or array
        An array is (H, W) or (H, W, channels), and is never modified.
    {options}

    Examples
    --------
    >>> found = find_regions("images/coffee.png", count=12)
    >>> found.labels.shape, len(found.regions)
    ((400, 600), 12)
    """
    request = Request.of(locals())
    task = Task.given(image, request, _unused(request, image))
    return regions_of(
        WholeImage(task).pixels(), request.merging, request.fitting.seed, task.workers, task.journal
    )


@public
def cut_out(
    image: ImageSource,
    scribbles: ImageSource,
    *,
    space: Space = Fitting.space,
    noise: float | None = None,
    covariance: Covariance = Fitting.covariance,
    restarts: int | None = None,
    tol: float = Fitting.tol,
    max_iter: int = Fitting.max_iter,
    representatives: int = Fitting.representatives,
    max_k: int = Fitting.max_k,
    draws: int = Fitting.draws,
    seed: int = Fitting.seed,
    mask: ImageSource | None = None,
    ignore: Colors | None = None,
    ignore_distance: float | None = None,
    drop_background: bool = Reading.drop_background,
    card: bool = Reading.card,
    card_patch: str | None = None,
    bands: int | Sequence[int] | None = None,
    channel_order: ChannelOrder = Reading.channel_order,
    channel_axis: int = Reading.channel_axis,
    value_range: ValueRange | None = None,
    max_pixels: int = Reading.max_pixels,
    min_confidence: float = Labelling.min_confidence,
    reject_unfamiliar: bool = Labelling.reject_unfamiliar,
    min_area: int = Labelling.min_area,
    threads: int | None = None,
) -> Segmentation:
    """Divide an image among the marked classes, by where the marks lie as well as by their colours.

    The scribbles are an (H, W) integer array in which 0 is unmarked, or a picture of strokes. Marks keep their
    class. A class's probabilities are 1 or 0 except along its boundary, so they serve as its alpha.

    Parameters
    ----------
    image : path, bytes, open file, PIL image or array
        An array is (H, W) or (H, W, channels), and is never modified.
    {options}

    Examples
    --------
    >>> import numpy as np
    >>> scribbles = np.zeros((400, 600), int)
    >>> scribbles[20:380, 20], scribbles[140, 240:340] = 1, 2
    >>> cut_out("images/coffee.png", scribbles).probabilities(1).shape
    (400, 600)
    """
    request = Request.of(locals())
    from segment.run.sources.marked import MarkedImage  # needs OpenCV

    return segment_source(MarkedImage(Task.given(image, request, _unused(request, image))))
