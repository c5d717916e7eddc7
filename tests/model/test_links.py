import numpy as np
import pytest
from skimage.graph import MCP_Geometric

from segment.base.planes import padded
from segment.model.grid.links import Links
from segment.model.grid.upsampling import JointBilateralUpsampler
from segment_kernels.grids import shorten_paths


def weights_along(links: np.ndarray) -> np.ndarray:
    places = range(len(links))
    return np.array([[links[min(i, j) : max(i, j)].prod() for j in places] for i in places])


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (11, 19)])
def test_spreading_sums_along_rows_and_then_columns(shape: tuple[int, int]) -> None:
    across, down, values = np.random.default_rng(0).random((3, *shape), np.float32)
    rows = np.array([weights_along(links) @ row for links, row in zip(across, values, strict=True)])
    expected = np.array([weights_along(links) @ column for links, column in zip(down.T, rows.T, strict=True)])
    np.testing.assert_allclose(Links(across, down).spread(values[None])[0], expected.T, rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (20, 31)])
def test_sweeps_converge_to_the_shortest_paths(shape: tuple[int, int]) -> None:
    costs = np.random.default_rng(0).random(shape, np.float32)
    seed = (shape[0] // 2, shape[1] // 2)
    distances = np.full(shape, np.inf, np.float32)
    distances[seed] = 0
    shorten_paths(costs, 20, distances)
    np.testing.assert_allclose(distances, 2 * MCP_Geometric(costs).find_costs([seed])[0], rtol=1e-5)


@pytest.mark.parametrize("side", [2, 4])
@pytest.mark.parametrize("shape", [(5, 6), (13, 17), (11, 150)])
def test_votes_are_joint_bilateral_sums(side: int, shape: tuple[int, int]) -> None:
    random = np.random.default_rng(0)
    colors, probabilities = random.random((3, 5, 6), np.float32), random.random((2, 5, 6), np.float32)
    span = slice(7, shape[0] * shape[1] - 3)
    y, x = np.divmod(np.arange(span.start, span.stop), shape[1])
    planes = random.random((3, padded(len(y) + 16)), np.float32)
    expected = np.zeros((2, len(y)))
    for row, column in np.ndindex(5 + side, 6 + side):
        row, column = row - side // 2, column - side // 2
        offsets = np.abs([(y + 0.5) * 5 / shape[0] - 0.5 - row, (x + 0.5) * 6 / shape[1] - 0.5 - column])
        cell = np.s_[:, np.clip(row, 0, 4), np.clip(column, 0, 5), None]
        likeness = (1 + np.square((planes[:, : len(y)] - colors[cell]) / 0.5).sum(axis=0)) ** -4
        expected += np.maximum(0, 1 - offsets * 2 / side).prod(axis=0) * likeness * probabilities[cell]
    votes = JointBilateralUpsampler(colors, probabilities, np.full(3, 0.5, np.float32), side).votes(
        planes, span, shape
    )
    np.testing.assert_allclose(votes[:, : len(y)], expected, rtol=1e-3, atol=1e-7)
