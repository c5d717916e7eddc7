"""What the parts of the server share. Each is a ``Step``, listed in ``app.STEPS``."""

from abc import ABC, abstractmethod
from typing import Any

from flask import Blueprint

from segment.paint.adviser import Adviser
from segment.paint.photograph import Photograph
from segment.paint.studio import Studio


class Step(ABC):
    """Some routes, and a part of the state that the page polls. ``steps`` has them all, this one too."""

    def __init__(self, studio: Studio, adviser: Adviser, steps: list["Step"]) -> None:
        self.studio, self.project, self.adviser, self._steps = studio, studio.project, adviser, steps

    @abstractmethod
    def add_routes(self, routes: Blueprint) -> None:
        """They lie behind the token and the other guards. A ``SegmentError`` reaches the page as its message."""

    def own_state(self) -> dict[str, Any]:
        """It goes with the answer to every stroke, so it must be quick."""
        return {}

    def close(self) -> None:  # noqa: B027  (most steps have nothing to end)
        """The server is ending."""

    def state(self) -> dict[str, Any]:
        return {key: value for step in self._steps for key, value in step.own_state().items()}

    def photograph(self, place: int) -> Photograph:
        """The user is waiting for this one, so background work pauses."""
        self.adviser.hold_back()
        return self.studio.photograph(place)
