"""The public call on a video, or on any frames in order."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, cast

from segment.base.errors import InvalidValue
from segment.base.public import public
from segment.base.request import UNUSED_BESIDE_A_MODEL, Request
from segment.base.rules import ValueRange
from segment.base.settings import (
    ChannelOrder,
    ClassCount,
    Colors,
    Covariance,
    Fitting,
    Labelling,
    Method,
    PathLike,
    Reading,
    Space,
    Starts,
)
from segment.io.image_types import ImageSource, unused_on
from segment.io.images import is_picture
from segment.model.color_model import ColorModel
from segment.run.runner import model_for
from segment.run.sources.frames import ClipFrames, Frames
from segment.run.task import Task
from segment.run.validation import checked_named_model, given_model
from segment.video.clips import open_clip
from segment.video.tracking import Frame

_MOST_CHANNELS = 4  # with more, a 3-D array is a stack of grey frames and not one image


@public
def segment_frames(
    frames: PathLike | Iterable[ImageSource | None],
    k: ClassCount | None = None,
    *,
    model: ColorModel | PathLike | None = None,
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
    threads: int | None = None,
) -> Iterator[Frame]:
    """Label the frames of a video one at a time, with class ids that hold throughout.

    The classes are those of ``model``, or are fitted to the first frame that shows anything; a file whose later
    frames show more is fitted as a whole. A change of light that the whole frame shares is undone, and sensor
    noise changes no label.
    Each result also has ``index`` and ``seconds``.

    Parameters
    ----------
    frames : a video's path, or any iterable of images
        None stands for a frame that is missing; none of its pixels count.
    model : ColorModel or path, optional
        Use these classes instead of fitting.
    {options}

    Examples
    --------
    >>> [len(result.classes) for result in segment_frames(["images/coffee.png"] * 2, k=4)]
    [4, 4]
    """
    request = Request.of(locals())
    unused = unused_on(frames) if request.guides.classes is None else {}
    if model is not None:
        unused |= UNUSED_BESIDE_A_MODEL
    start = checked_named_model(request) if model is None else given_model(request, model)
    request = request.for_model(start) if start else request
    task = Task.given(None, request, request.unused_option_notices(**unused))

    def results(source: Frames) -> Iterator[Frame]:
        return source.parts(model_for(source, start), lambda part: cast(Frame, part.result))

    def of_images(images: Iterator[tuple[None, Any]]) -> Iterator[Frame]:
        if first := list(islice(images, 1)):
            yield from results(Frames(task, chain(first, images)))

    def of_file(path: PathLike) -> Iterator[Frame]:
        with open_clip(path, request.reading.max_pixels) as clip:
            yield from results(ClipFrames(task, clip))

    if isinstance(frames, str | os.PathLike):
        return of_file(frames)
    shape = getattr(frames, "shape", (0,))
    is_one = len(shape) == 2 or (len(shape) == 3 and shape[request.reading.channel_axis] <= _MOST_CHANNELS)
    if is_one or is_picture(frames) or not isinstance(frames, Iterable):
        raise InvalidValue(
            "frames is a video's path or an iterable of images; for one image, use segment_image"
        )
    return of_images((None, image) for image in frames)
