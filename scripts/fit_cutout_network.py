"""Train the network that reviews cut-outs, and write it to segment/matting/review.npz. Needs PyTorch.

    python scripts/fit_cutout_network.py DATA_FOLDER

It uses tasks simulated on BSDS500's training split, drawings, and the tuning half of the GrabCut photographs.
Run it again whenever the cues or their weights change. It takes half an hour and 15 GB.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from skimage.morphology import skeletonize
from torch.nn import functional

from evaluation import cutouts, simulated
from evaluation.simulated import BACKGROUND, OBJECT, Task
from fit_cutout_weights import DRAWN_TASKS, scene_of
from segment.matting import review
from segment.matting.rounds import after_rounds

Example = NDArray[np.float16]  # the evidence, then each cell's true shares of the figure and of the ground
SIMULATIONS = 2  # of scribbles, for each real photograph
PASSES = 4  # over the photographs, each with other objects and scribbles
UNITS = 24
STEPS, BATCH, CROP, RATE = 24_000, 8, 128, 5e-3


def with_trimap(task: Task, random: np.random.Generator) -> Task:
    """The task with everything marked but a band along the boundary."""
    scribbles = np.zeros_like(task.scribbles)
    for mark, level in ((OBJECT, 255), (BACKGROUND, 0)):
        depth = cv2.distanceTransform((task.truth == level).view(np.uint8), cv2.DIST_L2, 3)
        scribbles[depth > min(random.uniform(3, 20), depth.max() / 2)] = mark
    return task._replace(scribbles=scribbles)


def with_tracing(task: Task, random: np.random.Generator) -> Task:
    """The task with strokes as careful people draw them: along the object's limbs, and in arcs around it."""
    region = task.truth == 255
    depth, gap = (cv2.distanceTransform(area.view(np.uint8), cv2.DIST_L2, 3) for area in (region, ~region))
    spine = skeletonize(cv2.GaussianBlur(depth, (0, 0), 3) > random.uniform(2, 5)) & (depth > 3)
    around = (cv2.GaussianBlur(gap, (0, 0), 8) < random.uniform(12, 45)).view(np.uint8)
    arcs = (around > cv2.erode(around, None)) & (gap > 5)
    scribbles = np.zeros_like(task.scribbles)
    for mark, line, area in ((OBJECT, spine, region), (BACKGROUND, arcs, task.truth == 0)):
        if not line.any():
            return task
        chance = cv2.resize(random.random((6, 6)), region.shape[::-1], interpolation=cv2.INTER_CUBIC)
        kept = line & (chance >= np.quantile(chance[line], random.uniform(0.1, 0.6)))
        scribbles[(cv2.dilate(kept.view(np.uint8), None) > 0) & area] = mark
    return task._replace(scribbles=scribbles)


def with_twin(task: Task, random: np.random.Generator) -> Task:
    """The task with an unmarked copy of the object's body elsewhere, which is background."""
    region = (task.truth > 0).view(np.uint8)
    body = cv2.morphologyEx(region, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))
    is_taken, size = cv2.dilate(region | task.scribbles, np.ones((25, 25))) > 0, region.shape[::-1]
    for _ in range(50):
        move = np.column_stack([np.eye(2) * random.uniform(0.3, 1.2), random.uniform(-0.6, 0.8, 2) * size])
        twin = cv2.warpAffine(body, move, size, flags=cv2.INTER_NEAREST) > 0
        if twin.sum() > 300 and not is_taken[twin].any():
            copy = cv2.warpAffine(task.image, move, size, flags=cv2.INTER_NEAREST)
            return task._replace(image=np.where(twin[..., None], copy, task.image))
    return task


def traced_tasks(data_folder: Path, random: np.random.Generator) -> Iterator[Task]:
    regions = simulated.tasks(data_folder, "train", "sparse", random.integers(1 << 30))
    real = cutouts.load(data_folder, "dense")[cutouts.TUNING]
    pasted = simulated.pasted([regions[i] for i in random.permutation(len(regions))])
    yield from (with_tracing(task, random) for task in 2 * regions + pasted[::2] + 4 * real)
    # The real objects, whose outlines are the most exact, before other backgrounds.
    for task in 12 * real:
        behind = cv2.resize(regions[random.integers(len(regions))].image, task.truth.shape[::-1])
        alpha = cv2.GaussianBlur(task.truth / 255, (0, 0), 0.7)[..., None]
        moved = task._replace(image=(alpha * task.image + (1 - alpha) * behind).astype(np.uint8))
        yield moved if random.random() < 0.5 else with_tracing(moved, random)


def varied(task: Task, random: np.random.Generator) -> Task:
    """The task turned, cropped and recoloured, so that its cues and their mistakes are new."""
    turn = cv2.getRotationMatrix2D(
        np.array(task.truth.shape[::-1]) / 2, random.normal(0, 6), random.uniform(1, 1.3)
    )
    image, scribbles, truth = (
        cv2.warpAffine(picture, turn, task.truth.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)
        for picture, flags in zip(
            task[1:], (cv2.INTER_CUBIC, cv2.INTER_NEAREST, cv2.INTER_NEAREST), strict=True
        )
    )
    if not {OBJECT, BACKGROUND} <= set(np.unique(scribbles)):
        return task
    grey = image.mean(axis=2, keepdims=True)
    colors = (grey + (image - grey) * random.uniform(0.5, 1.4)).clip(0, 255) / 255
    image = np.rint(255 * colors ** random.lognormal(random.normal(0, 0.15), 0.05, 3)).astype(np.uint8)
    return Task(task.name, image, scribbles, truth)


def all_tasks(data_folder: Path) -> Iterator[Task]:
    yield from training_tasks(data_folder, np.random.default_rng(0))
    for seed in range(1, PASSES):
        random = np.random.default_rng(seed)
        yield from (varied(task, random) for task in training_tasks(data_folder, random))


def training_tasks(data_folder: Path, random: np.random.Generator) -> Iterator[Task]:
    yield from traced_tasks(data_folder, random)
    drawings = simulated.drawn(DRAWN_TASKS)
    yield from drawings
    yield from (with_trimap(task, random) for task in drawings[:20])
    yield from (with_twin(task, random) for task in simulated.drawn(3 * DRAWN_TASKS))
    for density in cutouts.SCRIBBLES:
        for task in cutouts.load(data_folder, density)[cutouts.TUNING]:
            for turns in range(3):
                yield Task(task.name, *(np.rot90(picture, turns).copy() for picture in task[1:]))
            for _ in range(SIMULATIONS):
                yield task._replace(scribbles=simulated.scribbled(task.truth == 255, "dense", random))
        regions = simulated.tasks(data_folder, "train", density, random.integers(1 << 30))
        pasted = simulated.pasted([regions[i] for i in random.permutation(len(regions))])
        yield from regions + pasted
        yield from (with_trimap(task, random) for task in pasted[::10])


def example(task: Task) -> Example:
    scene = scene_of(task)
    cues, beliefs = after_rounds(scene)
    shape = beliefs.shape[1:]
    shares = [
        cv2.resize((task.truth == level).astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
        for level in (255, 0)
    ]
    label = 1 - review.ground_of(beliefs)
    evidence = review.evidence(scene, cues, beliefs, label, np.full(shape, 1 - label))
    return np.array([*evidence, shares[label], shares[1 - label]], np.float16)


class Reviewer(torch.nn.Module):
    """What ``review._correction`` computes."""

    def __init__(self, features: int) -> None:
        super().__init__()
        middle = [torch.nn.Conv2d(UNITS, UNITS, 3, padding=1) for _ in range(2 * review.LEVELS + 1)]
        self.layers = torch.nn.ModuleList(
            [torch.nn.Conv2d(features, UNITS, 1), *middle, torch.nn.Conv2d(UNITS, 1, 1)]
        )
        torch.nn.init.zeros_(self.layers[-1].weight)

    def forward(self, evidence: torch.Tensor) -> torch.Tensor:
        layers = iter(self.layers)
        levels = [next(layers)(evidence).relu()]
        for _ in range(review.LEVELS):
            levels.append(next(layers)(functional.avg_pool2d(levels[-1], 2)).relu())
        planes = next(layers)(levels.pop()).relu()
        while levels:
            planes = next(layers)(levels.pop() + functional.interpolate(planes, scale_factor=2)).relu()
        return evidence[:, 0] / review.CUE_SCALE + next(layers)(planes)[:, 0].float() * review.GAIN


def batch_of(examples: list[Example], random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Mirrored and turned crops that mostly hold some boundary, and weights that mimic the IoU."""
    crops, weights = [], []
    for index in random.integers(len(examples), size=BATCH):
        planes = examples[index]
        inside = planes[-2].astype(np.float32)
        near = np.argwhere((inside[::4, ::4] > 0.5) | (planes[0, ::4, ::4].astype(np.float32) > 0)) * 4
        centre = (random.choice(near) if len(near) else 0) + random.integers(-CROP // 3, CROP // 3, 2)
        top, left = np.clip(centre - CROP // 2, 0, np.array(inside.shape) - CROP)
        crop = torch.from_numpy(planes[:, top : top + CROP, left : left + CROP])
        crop = crop.flip([axis for axis in (1, 2) if random.random() < 0.5])
        crops.append(crop.permute(2, 1, 0) if random.random() < 0.5 else crop.permute(1, 2, 0))
        weights.append((inside.mean() + 0.03) ** -0.5)
    return torch.stack(crops).float().permute(0, 3, 1, 2), torch.tensor(weights)[:, None, None]


def trained(examples: list[Example]) -> Reviewer:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    network = Reviewer(len(examples[0]) - 2).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=STEPS, pct_start=0.1)
    for _ in range(STEPS):
        crops, weights = batch_of(examples, random)
        with torch.autocast("cpu", torch.bfloat16):
            odds = network(crops[:, :-2])
        # The loss 1 - sqrt(p), which hopeless cells cannot dominate.
        inside, outside = ((functional.logsigmoid(sign * odds) / 2).exp() for sign in (1, -1))
        loss = (weights * (crops[:, -2] * (1 - inside) + crops[:, -1] * (1 - outside))).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.3)
        optimiser.step()
        schedule.step()
    return network


def save(network: Reviewer, path: Path) -> None:
    """Each layer as (outputs, inputs x taps + 1), with the bias last."""
    layers = [torch.column_stack([layer.weight.flatten(1), layer.bias]) for layer in network.layers]
    np.savez(path, *(layer.detach().numpy().astype(np.float16) for layer in layers))


if __name__ == "__main__":
    save(trained([example(task) for task in all_tasks(Path(sys.argv[1]))]), review.WEIGHTS)
