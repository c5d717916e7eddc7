"""From an output folder's records to the gallery's cards: which are current, and where their photographs are."""

import os
from pathlib import Path

from segment.reports.gallery import OWN_CLASSES, ImageCard
from segment.reports.progress import Progress
from segment.reports.summary import Summary
from segment.run.folder.fingerprints import fingerprint, stamp
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record

_SHOWN_UPRIGHT = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".avif")  # by browsers
_MOST_FOLDERS_NAMED = 2  # in a link to a photograph: any more would come close to its full path


class Cards:
    """``model`` is the id of the model that the run's images share, or empty."""

    def __init__(self, ledger: Ledger, images: list[str], progress: Progress, model: str) -> None:
        self._folder, self._model = os.path.realpath(ledger.folder), model
        self._given = set(images)
        self._reached = set(images[: progress.done])
        self._settings = ledger.read(progress.sample).settings if progress.sample else None
        self._ways: dict[str, str | None] = {}

    def of(self, record: Record, summary: Summary) -> ImageCard:
        is_reached = record.name in self._reached
        change = None if is_reached and not record.error else change_in_source(record)
        stale: str | None
        if record.error and record.error == record.summary.get("error"):
            stale = "The video is cut short"
        elif record.error:
            stale = "The latest attempt failed; these results are older"
        elif is_reached or change:
            stale = change
        elif self._model and summary.model != self._model:
            stale = "From another model"
        elif self._settings not in (None, record.settings):
            stale = "From a run with other options or another mask"
        else:
            stale = None
        is_of_this_run = record.name in self._given and not stale and (is_reached or bool(self._settings))
        original = None if change else self._link(record)
        stale = stale or (None if self._model else OWN_CLASSES)
        return ImageCard(summary, [*record.files], original, is_of_this_run, stale)

    def _link(self, record: Record) -> str | None:
        source = record.source.replace(os.sep, "/")
        if not source.lower().endswith(_SHOWN_UPRIGHT) or not source.endswith(f"/{record.name}"):
            return None
        if (inputs := source.removesuffix(record.name)) not in self._ways:
            self._ways[inputs] = _short_way(self._folder, os.path.realpath(inputs))
        return (way := self._ways[inputs]) and f"{way}/{record.name}"


def change_in_source(record: Record) -> str | None:
    if not (stamped := stamp(record.source)):
        return "The photograph is no longer there"
    if stamped != record.stamp and fingerprint(record.source) != record.content:
        return "The photograph has changed since"
    return None


def _short_way(start: str, end: str) -> str | None:
    """The relative path between two folders, if they lie close together."""
    try:
        common = Path(os.path.commonpath([start, end]))
    except ValueError:  # on two Windows drives
        return None
    if common == common.parent or len(Path(end).parts) - len(common.parts) > _MOST_FOLDERS_NAMED:
        return None
    return Path(os.path.relpath(end, start)).as_posix()
