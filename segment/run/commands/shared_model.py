"""The model that an output folder's images share, kept in the folder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from segment.base.errors import SegmentError
from segment.base.request import Request, is_default
from segment.base.settings import Fitting, Guides, Merging, Reading
from segment.io.formats import VECTOR_SUFFIXES
from segment.io.sidecars import changes_pixels, sidecars_of
from segment.model.color_model import ColorModel
from segment.model.model_file import load_model
from segment.reports.summary import digest, model_id
from segment.run.folder.fingerprints import fingerprint, stamp
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record
from segment.run.inputs import Input
from segment.run.jobs import described
from segment.run.pooling import pooled_model
from segment.run.scheduling import Schedule
from segment.run.validation import checked_named_model

SHARED_MODEL = "model.json"
# Record format 1 always digests these. Any other option enters only when it is set, so that a folder keeps its
# model, and the user's edits to it, when a release adds options.
_ALWAYS_DIGESTED = (
    *("k", "method", "space", "noise", "covariance", "init", "restarts", "tol", "max_iter"),
    *("representatives", "max_k", "draws", "seed", "classes", "scribbles", "mask", "ignore"),
    *("ignore_distance", "channel_order", "scale", "count"),
)


def shared_model(
    named: ColorModel | None,
    images: list[Input],
    request: Request,
    schedule: Schedule,
    stream_pixels: int | None,
    ledger: Ledger,
    force: bool,
) -> ColorModel:
    """Save the ``named`` classes, or else the images' pooled model; unless it is there already, perhaps edited."""
    options = described(request, Fitting, Guides, Reading, Merging).items()
    fitting = {
        name: value for name, value in options if name in _ALWAYS_DIGESTED or not is_default(name, value)
    }
    if request.labelling.match_light:
        fitting["match_light"] = True
    guides = request.guides
    files = [fingerprint(guides.scribbles), [_stamps(image, guides.mask) for image in images]]
    settings = model_id(named) if named else digest([fitting, *files])
    models, path = Ledger(ledger.folder, "model"), ledger.folder / SHARED_MODEL
    models.open()
    earlier = models.read(SHARED_MODEL)
    if path.exists() and not force:
        if earlier.settings == settings:
            return load_model(path)
        if first := _first_release_model(path):  # which knew no robust fit, and recorded no range
            fitting.pop("robust", None)
            if earlier.settings == (_first_release_id(request) if named else digest([fitting, *files])):
                return first
    if path.exists() and earlier == Record(SHARED_MODEL):
        raise SegmentError(
            f"{path} is not from an earlier run; use it with --model, or choose another folder"
        )
    ledger.begin_work()
    model = named or pooled_model(images, request, schedule, stream_pixels, skips_failures=True)
    if path.exists():  # earlier rows refer to it, and it may have been edited
        kept = fingerprint(path)
        with suppress(SegmentError):
            kept = model_id(load_model(path))
        if kept != model_id(model):
            aside = path.replace(path.with_name(f"model-{kept}.json"))
            schedule.watcher.notice(f"the shared model is new; the earlier one is kept as {aside.name}")
    models.write(Record(SHARED_MODEL, files={SHARED_MODEL: ""}))
    model.save(path)
    models.write(Record(SHARED_MODEL, settings=settings))
    return model


def _first_release_model(path: Path) -> ColorModel | None:
    with suppress(SegmentError):
        if "value_range" not in (model := load_model(path)).settings:
            return model
    return None


def _first_release_id(request: Request) -> str:
    """The id that the first release gave to these named classes."""
    model = checked_named_model(replace(request, fitting=replace(request.fitting, robust=False)))
    assert model is not None
    return model_id(replace(model, settings={}))


def _stamps(image: Input, mask: Any) -> list[Any]:
    """Size and time of writing only, so that a faithful copy of the inputs keeps the model."""
    try:
        own_mask = image.companion("mask", mask)
        files = [image.path, own_mask, *filter(changes_pixels, sidecars_of(image.path))]
        if isinstance(own_mask, Path) and own_mask.suffix.lower() in VECTOR_SUFFIXES:
            files += [*sidecars_of(own_mask), *sidecars_of(image.path)]  # these decide where it lies
        return [image.name, *(stamp(file)[:2] for file in files)]
    except (SegmentError, OSError):  # it has no mask, and will fail in its turn
        return [image.name]
