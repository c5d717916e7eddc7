"""What every mixture kernel shares: covariance algebra, and the table that scores points.

A component's row of the table is the log2 of its weight times its peak density, its mean, the lower triangle that
whitens an offset, and the lower triangle that turns a cell's covariance into its mean extra distance.
"""

import math
from typing import Any

from segment_kernels.declarations import Axes, helper
from segment_kernels.lanes import WIDTH, Lanes, load, splat

LN2 = math.log(2)
DISTANCE_UNIT = 0.5 / LN2  # Table distances are squared Mahalanobis distances times this.
FULL, DIAGONAL, SPHERICAL = range(3)
_JACOBI_SWEEPS = 30  # This is only a bound: the method converges quadratically.


@helper
def triangle_size(axes: Axes) -> int:
    return len(axes) * (len(axes) + 1) // 2


@helper
def row_size(axes: Axes) -> int:
    return 1 + len(axes) + 2 * triangle_size(axes)


@helper
def table_rows(axes: Axes, components: int) -> int:
    """The rows of a kernel's ``room`` that the table takes."""
    return components * row_size(axes) // WIDTH + 1


def room_rows(channels: int, components: int, lanes: int) -> int:
    """The rows of ``room`` for the table and so many lanes after it."""
    return components * (channels + 1) ** 2 // WIDTH + lanes + 2


@helper
def cholesky(covariances: Any, k: int, shift: float, lower: Any) -> bool:
    """Factor covariance k, less ``shift`` on its diagonal, into flat ``lower``; False unless positive definite."""
    size = covariances.shape[1]
    for a in range(size):
        for b in range(a + 1):
            rest = covariances[k, a, b]
            for c in range(b):
                rest -= lower[a * size + c] * lower[b * size + c]
            if a == b and not rest > shift:
                return False
            lower[a * size + b] = math.sqrt(rest - shift) if a == b else rest / lower[b * size + b]
    return True


@helper
def constrain(covariances: Any, k: int, covariance_type: int, floor: float, scratch: Any) -> None:
    """Make covariance k the likeliest one of that type with no eigenvalue under ``floor``.

    Raising eigenvalues, unlike adding to the diagonal, is the exact M step of a constrained model, so the
    likelihood cannot fall. ``scratch`` holds 2 * D * D doubles.
    """
    size = covariances.shape[1]
    trace = 0.0
    for a in range(size):
        trace += covariances[k, a, a]
    if covariance_type != FULL:
        for a in range(size):
            variance = trace / size if covariance_type == SPHERICAL else covariances[k, a, a]
            for b in range(size):
                covariances[k, a, b] = 0.0
            covariances[k, a, a] = variance
    floor = max(floor, trace * 1e-12)  # This keeps it positive definite in float64.
    if not cholesky(covariances, k, floor, scratch):
        _diagonalise(covariances, k, trace * 1e-9, scratch)
        values = size * size
        for a in range(size):
            scratch[values + a] = max(covariances[k, a, a], floor)
        for a in range(size):
            for b in range(a + 1):
                entry = 0.0
                for c in range(size):
                    entry += scratch[a * size + c] * scratch[values + c] * scratch[b * size + c]
                covariances[k, a, b] = covariances[k, b, a] = entry


@helper
def _diagonalise(matrices: Any, k: int, negligible: float, vectors: Any) -> None:
    """Jacobi rotations: leaves matrix k's eigenvalues on its diagonal, its eigenvectors in flat columns."""
    size = matrices.shape[1]
    for entry in range(size * size):
        vectors[entry] = 1.0 if entry % (size + 1) == 0 else 0.0
    for _ in range(_JACOBI_SWEEPS):
        rotated = False
        for p in range(size):
            for q in range(p):
                off = matrices[k, p, q]
                if abs(off) <= abs(negligible):
                    continue
                rotated = True
                half_gap = (matrices[k, q, q] - matrices[k, p, p]) / 2
                tangent = off / (
                    half_gap + math.copysign(math.sqrt(half_gap * half_gap + off * off), half_gap)
                )
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                sine = tangent * cosine
                first, second = matrices[k, p, p] - tangent * off, matrices[k, q, q] + tangent * off
                for r in range(size):
                    left, right = matrices[k, r, p], matrices[k, r, q]
                    matrices[k, r, p], matrices[k, r, q] = (
                        cosine * left - sine * right,
                        sine * left + cosine * right,
                    )
                    left, right = vectors[r * size + p], vectors[r * size + q]
                    vectors[r * size + p] = cosine * left - sine * right
                    vectors[r * size + q] = sine * left + cosine * right
                for r in range(size):
                    matrices[k, p, r], matrices[k, q, r] = matrices[k, r, p], matrices[k, r, q]
                matrices[k, p, p], matrices[k, q, q] = first, second
                matrices[k, p, q] = matrices[k, q, p] = 0.0
        if not rotated:
            return


@helper
def tabulate(axes: Axes, weights: Any, means: Any, covariances: Any, table: Any, scratch: Any) -> None:
    """Fill flat ``table`` (K rows of ``row_size``). ``scratch`` holds 2 * D * D doubles."""
    size = covariances.shape[1]
    inverse = size * size
    for k in range(len(weights)):
        cholesky(covariances, k, 0.0, scratch)
        row = k * row_size(axes)
        log_peak = math.log(weights[k]) - 0.5 * size * math.log(2 * math.pi)
        for a in range(size):
            log_peak -= math.log(scratch[a * size + a])
            table[row + 1 + a] = means[k, a]
            for b in range(a + 1):
                rest = 1.0 if a == b else 0.0
                for c in range(b, a):
                    rest -= scratch[a * size + c] * scratch[inverse + c * size + b]
                scratch[inverse + a * size + b] = rest / scratch[a * size + a]
        table[row] = log_peak / LN2
        entry = row + 1 + size
        for a in range(size):
            for b in range(a + 1):
                precision = 0.0
                for c in range(a, size):
                    precision += scratch[inverse + c * size + a] * scratch[inverse + c * size + b]
                table[entry] = scratch[inverse + a * size + b] * math.sqrt(DISTANCE_UNIT)
                table[entry + triangle_size(axes)] = precision * DISTANCE_UNIT * (1 if a == b else 2)
                entry += 1


@helper
def are_spherical(covariances: Any) -> bool:
    """Whether every component is spherical, so that ``spherical_distance`` serves at half the cost."""
    for k in range(len(covariances)):
        for a in range(covariances.shape[1]):
            for b in range(a + 1):
                if covariances[k, a, b] != (covariances[k, 0, 0] if a == b else 0.0):
                    return False
    return True


@helper
def spherical_distance(axes: Axes, planes: Any, i: int, table: Any, row: int) -> Lanes:
    squares = splat(0.0)
    for a in range(len(axes)):
        offset = load(planes, (a, i)) - table[row + 1 + a]
        squares += offset * offset
    return squares * table[row + 1 + len(axes) + triangle_size(axes)]


@helper
def distance(axes: Axes, planes: Any, i: int, table: Any, row: int) -> Lanes:
    """The table distance of sixteen points from the component at ``row``, centred first so nothing cancels."""
    squares, entry = splat(0.0), row + 1 + len(axes)
    for a in range(len(axes)):
        whitened = (load(planes, (0, i)) - table[row + 1]) * table[entry]
        for b in range(1, a + 1):
            whitened += (load(planes, (b, i)) - table[row + 1 + b]) * table[entry + b]
        squares += whitened * whitened
        entry += a + 1
    return squares
