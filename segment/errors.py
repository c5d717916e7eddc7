"""The one exception that the library raises on purpose."""


class SegmentError(Exception):
    """A refusal: the message names the cause and, where there is one, the remedy."""
