"""The exceptions that the library raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class SegmentError(Exception):
    """A refusal: the message names the cause and, where there is one, the remedy."""


class InvalidValue(SegmentError, ValueError):
    """A refusal of an argument's value."""


class UnknownOption(SegmentError, TypeError):
    """A refusal of a keyword that the call does not take."""


class TooLargeForFormat(SegmentError):
    """A picture that a kind of file cannot hold."""


class RunStopped(SegmentError):
    """No further file can be worked on."""


class UsageError(InvalidValue):
    """A refusal of the way a job was asked for, not of one of its inputs."""


@contextmanager
def blaming_usage() -> Iterator[None]:
    """Raise any refusal in the block as a ``UsageError``."""
    try:
        yield
    except SegmentError as error:
        raise UsageError(str(error)) from error
