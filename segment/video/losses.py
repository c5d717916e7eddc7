"""Telling the user which frames of a clip are lost."""

from segment.base.errors import SegmentError

_MOST_NAMED = 5  # Further gaps are only counted, which keeps the message short.


class FramesLost(SegmentError):
    """Raised after the last frame of a clip that is damaged or cut short. The frames that were given are good."""


def gap(first: int, times: list[float]) -> str:
    """Words for a run of lost frames, from the index of the first and the times of all."""
    if len(times) == 1:
        return f"frame {first:,} ({times[0]:.2f} s) is lost"
    return f"frames {first:,} to {first + len(times) - 1:,} ({times[0]:.2f} to {times[-1]:.2f} s) are lost"


def early_end(frames: int, claimed: int, seconds: float) -> str:
    of_claimed = f" of {claimed:,}" if claimed > frames else ""
    return f"it stopped at frame {frames:,}{of_claimed}, after {seconds:.2f} s"


def loss_error(gaps: list[str], end: str | None) -> FramesLost:
    more = [f"so are others in {len(gaps) - _MOST_NAMED:,} more places"] * (len(gaps) > _MOST_NAMED)
    faults = gaps[:_MOST_NAMED] + more + ([end] if end else [])
    return FramesLost(f"the video is truncated or damaged: {', '.join(faults)}")
