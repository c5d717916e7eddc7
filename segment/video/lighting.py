"""Following the light through a clip, by comparing each frame with a keyframe at the same points of the scene.

Only a change that the whole frame shares is light. Anything else is content, which is what the user measures.
``scripts/evaluate.py DATA video`` shows what each constant trades.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes, Doubles, Planes
from segment.color.pixels import Pixels
from segment.color.spaces import convert
from segment.light.meter import SAME_LIGHT, Light, LightMeter
from segment.light.relighting import brightened
from segment.model.color_model import ColorModel
from segment.video.gains import LEAST_RUNS, LEAST_STOPS, Comparison
from segment.video.phase_correlation import Thumbnail
from segment.video.probes import PROBES, quantile, run_means, shifted_probes

# Shares of the compared runs that one gain explains. Higher ones lose a fade when much of the scene moves,
# and lower ones take chance for light.
_CUT, _MEASURABLE, _FRESH, _STILL = 0.2, 0.45, 0.6, 0.9
_LEAST_OVERLAP = 0.8  # Phase correlation needs most of the keyframe in view.
# While most of the frame changes by itself, a gain must be large enough for the rest to contradict it.
_LEAST_DISPUTED_STOPS = 0.15
_LASTING = 4  # A dispute keeps the keyframe for so many frames, so that a chance one loses none of a fade.
_CERTAIN_STOPS = 0.5  # A dispute over so large a step is not by chance.
_KEYFRAME_STOPS = 0.25  # After this much light the keyframe is renewed, so that "unchanged" stays recent.
_JUMP_STOPS = 0.3  # In a frame of one class, a larger step is a cover rather than a fade.
_NEUTRAL = 0.3  # The channels of a change of exposure differ by less than this share of it.
# A frame has one hue unless this share of it is so many degrees from the mean, or has less chroma than this.
# Wider limits protect more fruit that fills the frame, and follow white balance in fewer scenes.
_OTHER_HUES, _HUE_DEGREES, _GREY_CHROMA = 0.05, 35, 6
_SAME_DIRECTION = 0.97  # The cosine between two gains. A lower one refuses more changes of white balance.
# A logo or a lamp is overruled up to so many runs, 6% of the frame. More would take narrow backdrops for one.
_LOGO_RUNS = 30
# The user is told when a part of up to so many runs has kept this much change from counting as light.
_NOTICED_RUNS, _NOTICED_STOPS = 60, 0.3
_LOGO_NOTICE = (
    "nearly all of the frame has changed as light would, but a small part has not, so the light is not followed; "
    "if that part is a logo or a lamp, hide it with a mask"
)
_DIM_LEVEL = 100  # A frame with nothing brighter may be the start of a fade-in, and tells its light poorly.


class _Keyframe(NamedTuple):
    probes: Planes
    labels: Bytes  # (PROBES,): the class of each run
    thumbnail: Thumbnail
    light: Light
    is_disputed: bool  # Most of the frame was changing when it was taken, but not all.


class LightFollower:
    def __init__(self, model: ColorModel, is_own_light: bool) -> None:
        """``is_own_light`` says that the model was fitted to the first frame."""
        self._model, self._is_own_light = model, is_own_light
        self.light = SAME_LIGHT
        self._keyframe: _Keyframe | None = None
        self._disputes = 0  # So many frames in a row have shown a change that not all of the frame shares.
        self._content_gain = np.zeros(3)  # The direction of the last change that proved to be content.
        self._meter_again_at = np.inf  # An exposure, in stops.
        self._has_varied = False  # In a clip whose light never has, a cut is only other content.
        self._vetoed = np.zeros(3)  # The gain up to the keyframe that only a small part has contradicted.

    def follow(self, pixels: Pixels, probes: Planes, notices: list[str]) -> Light:
        """The light of the next frame, against the model's."""
        key, thumbnail = self._keyframe, Thumbnail(pixels)
        if key is None:
            if not self._is_own_light:
                self._meter(pixels, probes)
            self._renew(probes, thumbnail)
            return self.light
        comparison, overlap = _aligned(key, thumbnail, probes)
        gain, vetoed = _gain_despite_logo(comparison, key)
        if vetoed.any() and abs(self._vetoed + vetoed).max() > _NOTICED_STOPS:
            notices.append(_LOGO_NOTICE)
        if not self._could_be_light(gain, comparison, key):
            gain = np.zeros(3)
        is_disputed = bool((gain != comparison.gain).any())
        self._disputes = self._disputes + 1 if is_disputed else 0
        if is_disputed and abs(comparison.gain + key.light - self.light).max() > _CERTAIN_STOPS:
            self._disputes = max(self._disputes, _LASTING)
        if self._disputes == 2:
            self._content_gain = comparison.gain / np.linalg.norm(comparison.gain)
        if self._disputes == 1:
            return self.light  # Something that moves may look unchanged by chance, but seldom twice.
        explained = comparison.share_explained(gain)
        self._has_varied |= max(map(abs, self.light)) > _JUMP_STOPS
        if is_disputed or explained >= _MEASURABLE:
            self._move_to(gain, key)
        elif explained < _CUT and self._has_varied:
            self._meter(pixels, probes)  # The last scene's light says nothing about this one.
        is_stale = explained < _FRESH or overlap < _LEAST_OVERLAP or abs(gain).max() > _KEYFRAME_STOPS
        if is_stale and not 0 < self._disputes < _LASTING:
            if self.light.exposure > self._meter_again_at:
                self._meter(pixels, probes)
            self._renew(probes, thumbnail, is_disputed)
            self._vetoed += vetoed
        return self.light

    def _could_be_light(self, gain: Doubles, comparison: Comparison, key: _Keyframe) -> bool:
        """Some gain explains any change of one colour, so a cast needs several hues, and a jump several classes."""
        # A narrow backdrop does not contradict a ripening in every frame, so the last verdict stands.
        is_known_content = gain @ self._content_gain > _SAME_DIRECTION * np.linalg.norm(gain)
        if not _is_neutral(gain) and (is_known_content or _is_one_hue(key.probes, comparison.is_usable)):
            return False
        if abs(gain + key.light - self.light).max() <= _JUMP_STOPS:
            return True
        return bool(np.count_nonzero(np.bincount(key.labels[comparison.is_usable]) >= LEAST_RUNS) > 1)

    def _move_to(self, gain: Doubles, key: _Keyframe) -> None:
        stops = gain + key.light
        least = _LEAST_DISPUTED_STOPS if key.is_disputed and not self._disputes else LEAST_STOPS
        if abs(gain).max() < least:
            self.light = key.light
        elif abs(stops - self.light).max() >= LEAST_STOPS / 2:
            self.light = Light(*stops.tolist())

    def _meter(self, pixels: Pixels, probes: Planes) -> None:
        """Measure against the model, for want of an earlier frame."""
        self.light = LightMeter(self._model, pixels, is_matched=True).light
        is_dim = quantile(np.nan_to_num(probes).ravel(), 0.99) < _DIM_LEVEL
        self._meter_again_at = self.light.exposure + 1 if is_dim else np.inf

    def _renew(self, probes: Planes, thumbnail: Thumbnail, is_disputed: bool = False) -> None:
        model, undone = self._model, brightened(run_means(probes), self.light.undoing)
        labels = model.mixture.classify(convert(undone, model.space), PROBES).labels[:PROBES]
        self._keyframe = _Keyframe(probes, labels, thumbnail, self.light, is_disputed)


def _gain_despite_logo(comparison: Comparison, key: _Keyframe) -> tuple[Doubles, Doubles]:
    """The gain that the frame shares, and any that was refused only for a small part of it.

    One material may darken by itself, but several do not darken alike. So they overrule a logo.
    """
    gain, median, none = comparison.shared_gain(LEAST_RUNS), comparison.gain, np.zeros(3)
    if (gain == median).all() or (comparison.shared_gain(_NOTICED_RUNS) != median).any():
        return gain, none
    followers = comparison.followers()
    if _is_one_hue(key.probes, followers):
        return gain, median - gain if _is_neutral(median) else none
    is_colored = np.count_nonzero(abs(_chromas(key.probes)[followers]) >= _GREY_CHROMA) > _LOGO_RUNS
    if is_colored and _is_neutral(median) and (comparison.shared_gain(_LOGO_RUNS) == median).all():
        return median, none
    return gain, median - gain


def _is_neutral(gain: Doubles) -> bool:
    return bool(np.ptp(gain) <= _NEUTRAL * abs(gain).max() + LEAST_STOPS / 2)


def _chromas(probes: Planes) -> NDArray[np.complex64]:
    """The a* + ib* of each run."""
    a, b = convert(run_means(probes), "chroma")
    return np.asarray(a + 1j * b)


def _is_one_hue(probes: Planes, chosen: NDArray[np.bool_]) -> bool:
    """Whether nearly all the chosen runs are of one hue, as a leaf's are, and hardly any is grey."""
    chromas = _chromas(probes)[chosen]
    turned = chromas * np.exp(-1j * np.angle(chromas.sum()))
    is_other = (abs(np.angle(turned, deg=True)) > _HUE_DEGREES) | (abs(turned) < _GREY_CHROMA)
    return bool(np.count_nonzero(is_other) < _OTHER_HUES * len(turned))


def _aligned(key: _Keyframe, thumbnail: Thumbnail, probes: Planes) -> tuple[Comparison, float]:
    """The better of a still camera and a panning one, and the share of the keyframe that is then in view."""
    still, pixels = Comparison(key.probes, probes), thumbnail.pixels
    is_unchanged = abs(still.gain).max() < LEAST_STOPS and still.share_explained(still.gain) >= _STILL
    if is_unchanged or pixels.shape != key.thumbnail.pixels.shape:
        return still, 1.0
    shift = key.thumbnail.shift_to(thumbnail)
    if not any(shift):
        return still, 1.0
    panned = Comparison(key.probes, shifted_probes(pixels, *shift))
    if panned.misfit() < still.misfit():
        return panned, float(np.prod(1 - np.abs(shift) / pixels.shape))
    return still, 1.0
