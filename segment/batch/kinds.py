"""The kinds of file that a run can save. This imports nothing heavy."""

from collections.abc import Iterable

from segment.errors import SegmentError

DEFAULT_OUTPUT = "segment-output"
DEFAULT_KINDS = ("segmented", "probabilities", "overview", "report")
KINDS = (*DEFAULT_KINDS, "labels", "masks", "overlay", "confidence", "raw")
STREAM_PIXELS = 50_000_000


def checked_kinds(save: str | Iterable[str]) -> tuple[str, ...]:
    """Kinds from a list or from text with commas; ``all`` and ``none`` mean what they say."""
    wanted = {kind.strip() for kind in (save.split(",") if isinstance(save, str) else save)} - {"", "none"}
    if unknown := sorted(wanted - {*KINDS, "all"}):
        raise SegmentError(f"cannot save {unknown[0]!r}; choose from {', '.join(KINDS)}, all and none")
    return tuple(kind for kind in KINDS if kind in wanted or "all" in wanted)
