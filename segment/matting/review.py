"""A second look at the rounds' result: a small network that sees the cues around each cell, and so shapes."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.workers import Workers
from segment.maps.grid import softmax
from segment.matting.cues import Cues, Scene, blurred
from segment.points.planes import Planes
from segment_kernels.convolutions import convolve
from segment_kernels.networks import BLOCK

WEIGHTS = Path(__file__).with_suffix(".npz")  # written by scripts/fit_cutout_network.py
LEVELS = 4  # times that the network halves the grid
GAIN = 4  # from its output to log-odds
_SURE = 1e-4  # probabilities nearer than this to 0 or 1 count alike
CUE_SCALE = 0.3  # brings the cues' differences to about 1
_FLAT = 1e-3  # a mean gradient under this is rounding: there are no shapes to see
_RIM = 2.0  # in cells
_LOCAL_SIDES = (5, 15)  # in cells: the windows in which the colours on either side of a boundary are averaged


def reviewed(scene: Scene, cues: Cues, beliefs: Planes, workers: Workers) -> Planes:
    """Better (classes, h, w) probabilities, from the last round's and its cues."""
    if scene.mean_gradient < _FLAT:
        return beliefs
    scores, ground = np.log(beliefs.clip(_SURE, 1 - _SURE)), ground_of(beliefs)
    leaders = beliefs.argmax(axis=0)
    seconds = np.where(np.arange(len(beliefs))[:, None, None] == leaders, -1, beliefs).argmax(axis=0)

    def correct(label: int) -> None:
        rivals = np.where(leaders == label, seconds, leaders)
        scores[label] += GAIN * _correction(evidence(scene, cues, beliefs, label, rivals))

    workers.map(correct, [label for label in range(len(beliefs)) if label != ground])
    return scene.with_marks(softmax(scores))


def ground_of(beliefs: Planes) -> int:
    """The class that holds most of the frame. The network knows objects, so it reviews only the others."""
    return int((beliefs[:, [0, -1]].sum(axis=(1, 2)) + beliefs[:, :, [0, -1]].sum(axis=(1, 2))).argmax())


def evidence(scene: Scene, cues: Cues, beliefs: Planes, label: int, rivals: NDArray[np.intp]) -> Planes:
    """(features, h, w) on one class against each cell's rival. The first is the class's log-odds."""
    places = rivals * rivals.size + np.arange(rivals.size).reshape(rivals.shape)
    belief = beliefs[label].clip(_SURE, 1 - _SURE)
    colors = scene.colors / (scene.unit[:, None, None] * np.float32(scene.mean_gradient))
    colors -= colors.mean(axis=(1, 2), keepdims=True)
    planes = [np.log(belief / (1 - belief)) * CUE_SCALE, 2 * belief - 1]
    planes += [(cue[label] - cue.take(places)) * CUE_SCALE for cue in cues.values()]
    planes += [scene.seeds[label].astype(np.float32) - scene.seeds.take(places), np.log1p(scene.edges)]
    planes += [_adrift(belief > 0.5, scene.seeds[label]), _adrift(belief <= 0.5, scene.seeds.take(places))]
    lightness = colors[:1]  # a dark rim is more often an object's shaded side than its background
    planes += [lightness[0] * scene.mean_gradient, np.arcsinh(lightness - blurred(lightness, _RIM))[0]]
    for side in _LOCAL_SIDES:
        planes += _local_mix(colors, belief, side)
    return np.array(planes, np.float32)


def _adrift(area: NDArray[np.bool_], seeds: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The patches of an area that hold no seed."""
    count, numbers = cv2.connectedComponents(area.view(np.uint8), connectivity=4)
    patches, unmarked = np.asarray(numbers, np.intp), np.ones(count, np.bool_)
    unmarked[0] = unmarked[patches[seeds]] = False
    return unmarked.take(patches)


def _local_mix(colors: Planes, belief: Planes, side: int) -> list[Planes]:
    """Where each colour lies between the local means outside (-1) and inside (1), and how far apart they are."""

    def local_mean(weights: Planes) -> Planes:
        sums = np.array([cv2.blur(plane, (side, side)) for plane in (weights, *(colors * weights))])
        means: Planes = sums[1:] / sums[0]
        return means

    inside, outside = (
        local_mean(np.square(share) + np.float32(_SURE)) for share in (belief, np.float32(1) - belief)
    )
    gap = np.square(inside - outside).sum(axis=0)
    mix = ((2 * colors - inside - outside) * (inside - outside)).sum(axis=0) / (gap + np.float32(0.1))
    return [mix.clip(-2, 2), np.log1p(gap) / 2]


@cache
def _layers() -> list[Planes]:
    with np.load(WEIGHTS) as stored:
        return [layer.astype(np.float32) for layer in stored.values()]


def _correction(features: Planes) -> Planes:
    """(h, w): the output of a U-Net, which halves the grid LEVELS times and adds each level on the way back."""
    first, *middle, last = _layers()
    layers, (height, width) = iter(middle), features.shape[1:]
    margins = (0, 0), (0, -height % 2**LEVELS), (0, -width % 2**LEVELS)
    levels = [np.pad(_convolved(features, first, side=1), margins, "edge")]
    for _ in range(LEVELS):
        pairs = levels[-1][:, ::2] + levels[-1][:, 1::2]
        means = np.add(pairs[..., ::2], pairs[..., 1::2]) / 4
        levels.append(_convolved(means, next(layers)))
    planes = _convolved(levels.pop(), next(layers))
    while levels:
        finer, widened = levels.pop(), planes.repeat(2, axis=2)
        finer[:, ::2] += widened
        finer[:, 1::2] += widened
        planes = _convolved(finer, next(layers))
    output: Planes = np.einsum("u,uhw->hw", last[0, :-1], planes[:, :height, :width]) + last[0, -1]
    return output


def _convolved(planes: Planes, weights: Planes, side: int = 3) -> Planes:
    """A rectified convolution with a square of that side. Beyond the planes lie zeros."""
    count, height, width = planes.shape
    stride, margin = width + side - 1, side // 2
    taps = (np.arange(side)[:, None] * stride + np.arange(side)).ravel()
    out = np.empty((len(weights), -(-height * stride // BLOCK) * BLOCK), np.float32)
    framed = np.zeros((count, height + side + BLOCK // stride + 1, stride), np.float32)
    framed[:, margin : margin + height, margin : margin + width] = planes
    convolve(framed.reshape(count, -1), taps, weights, out)
    return out[:, : height * stride].reshape(-1, height, stride)[..., :width]
