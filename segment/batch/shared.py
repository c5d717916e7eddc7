"""The model that an output folder's images share, kept in the folder."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from segment.batch.fingerprints import fingerprint, stamp
from segment.batch.inputs import Input, mask_for
from segment.batch.jobs import described
from segment.batch.ledger import Ledger, Record
from segment.batch.pooling import pooled_model
from segment.batch.scheduling import Schedule
from segment.errors import SegmentError
from segment.model import ColorModel
from segment.model_file import load_model
from segment.options import RULES, Options
from segment.reports.summary import digest, model_id

SHARED_MODEL = "model.json"


def shared_model(
    named: ColorModel | None,
    images: list[Input],
    options: Options,
    schedule: Schedule,
    stream_pixels: int,
    ledger: Ledger,
    force: bool,
) -> ColorModel:
    """Save the ``named`` classes, or else the images' pooled model; unless it is there already, perhaps edited."""
    fitting = {name: value for name, value in described(options).items() if RULES[name].scope != "labels"}
    sources = [fitting, fingerprint(options.scribbles), [_stamps(image, options) for image in images]]
    settings = model_id(named) if named else digest(sources)
    models, path = replace(ledger, command="model"), ledger.folder / SHARED_MODEL
    models.open()
    earlier = models.read(SHARED_MODEL)
    if path.exists() and earlier and earlier.settings == settings and not force:
        return load_model(path)
    if path.exists() and not earlier:
        raise SegmentError(
            f"{path} is not from an earlier run; use it with --model, or choose another folder"
        )
    model = named or pooled_model(images, options, schedule, stream_pixels)
    if path.exists():  # earlier rows refer to it, and it may have been edited
        kept = fingerprint(path)
        with suppress(SegmentError):
            kept = model_id(load_model(path))
        if kept != model_id(model):
            aside = path.replace(path.with_name(f"model-{kept}.json"))
            schedule.watcher.notice(f"the shared model is new; the earlier one is kept as {aside.name}")
    models.write(Record(SHARED_MODEL))
    model.save(path)
    models.write(Record(SHARED_MODEL, settings=settings))
    return model


def _stamps(image: Input, options: Options) -> list[Any]:
    """Size and time of writing only, so that a faithful copy of the inputs keeps the model."""
    try:
        return [image.name, stamp(image.path)[:2], stamp(mask_for(image, options.mask))[:2]]
    except SegmentError:  # it has no mask, and will fail in its turn
        return [image.name]
