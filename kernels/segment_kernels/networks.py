"""Perceptrons with one hidden layer: the forward pass, and training. Samples are columns, as in planes.

The last input is 1, and so is the last hidden unit, so their weights are the biases. Units come in fours,
and columns in BLOCKs.
"""

import numpy as np

from segment_kernels.compiler import kernel
from segment_kernels.declarations import In1, In2, In3, Out2, Out3, helper
from segment_kernels.elementary import exp2
from segment_kernels.lanes import (
    WIDTH,
    any_of,
    lanes_at_hand,
    load,
    registers,
    splat,
    sqrt,
    stack_lanes,
    store,
    total,
    where,
)
from segment_kernels.pyramids import blend_rows, first_tap, weigh_taps

ROWS = 4
BLOCK = ROWS * WIDTH
SQUARE = 4  # the side of the squares in ``forward_with_squares``
_TAPS = (WIDTH - 2) // SQUARE + 3
_LOG2_E = 1.4426950408889634
_BETA_1, _BETA_2 = 0.9, 0.99
_PLAIN_BONUS = 0.03  # the probability that a plain colour adds to its class
_TOLERANCE = 3.0  # a class loses nothing while its colours have a third of the probability


@helper
def _multiply_tile(
    weights: In2[np.float32],
    row: int,
    rows: int,
    abreast: int,
    inputs: In2[np.float32],
    source: int,
    least: float,
    out: Out2[np.float32],
    target: int,
) -> None:
    """``_multiply`` for so many rows and vectors, whose sums stay in registers."""
    sums = registers()
    for i in range(rows * abreast):
        sums[i] = splat(0.0)
    for inner in range(weights.shape[1]):
        for i in range(rows):
            weight = splat(weights[np.uint64(row + i), np.uint64(inner)])
            for j in range(abreast):
                sums[i * abreast + j] += weight * load(inputs, (inner, source + j * WIDTH))
    for i in range(rows):
        for j in range(abreast):
            value = sums[i * abreast + j]
            store(out, (row + i, target + j * WIDTH), where(value > least, value, least))


@helper
def _multiply(
    weights: In2[np.float32],
    inputs: In2[np.float32],
    source: int,
    least: float,
    out: Out2[np.float32],
    target: int,
) -> None:
    """``maximum(weights @ inputs, least)`` for the BLOCK of columns at ``source``, into that at ``target``."""
    abreast, whole = lanes_at_hand() // ROWS, len(weights) // ROWS * ROWS
    for column in range(0, BLOCK, abreast * WIDTH):
        for row in range(0, whole, ROWS):
            _multiply_tile(weights, row, ROWS, abreast, inputs, source + column, least, out, target + column)
    for row in range(whole, len(weights)):
        _multiply_tile(weights, row, 1, BLOCK // WIDTH, inputs, source, least, out, target)


@kernel
def forward(
    inputs: In2[np.float32],
    first: In2[np.float32],
    second: In2[np.float32],
    hidden: Out2[np.float32],
    scores: Out2[np.float32],
) -> None:
    """``scores = second @ maximum(first @ inputs, 0)``. ``hidden`` (len(first), BLOCK) is scratch space."""
    for column in range(0, scores.shape[1], BLOCK):
        _multiply(first, inputs, column, 0.0, hidden, 0)
        _multiply(second, hidden, 0, -np.inf, scores, column)


@kernel
def project(inputs: In2[np.float32], weights: In2[np.float32], sums: Out2[np.float32]) -> None:
    """``sums = weights @ inputs``."""
    for column in range(0, sums.shape[1], BLOCK):
        _multiply(weights, inputs, column, -np.inf, sums, column)


@kernel
def forward_with_squares(
    of_squares: In3[np.float32],
    width: int,
    start: int,
    stop: int,
    inputs: In2[np.float32],
    first: In2[np.float32],
    second: In2[np.float32],
    lines: Out2[np.float32],
    scores: Out2[np.float32],
) -> None:
    """Like ``forward`` for pixels ``start`` to ``stop``, in rows of ``width``, if some inputs belong to squares.

    ``of_squares`` (units, h, w) is those inputs' part of the first layer, which is interpolated at each pixel.
    ``inputs`` and ``scores`` need WIDTH columns to spare. ``lines`` (units, w + WIDTH + 3) is scratch space.
    """
    sums, weights, hidden = registers(), stack_lanes(_TAPS), stack_lanes(len(first))
    lines[:] = 0
    for y in range(start // width, (stop - 1) // width + 1):
        blend_rows(of_squares, (y + 0.5) / SQUARE + 0.5, lines)
        offset = y * width - start
        weigh_taps(max(0, -offset), 1 / SQUARE, _TAPS, weights)
        for left in range(max(0, -offset), min(width, stop - y * width), WIDTH):
            nearest = first_tap(left, 1 / SQUARE)
            for row in range(0, len(first), ROWS):
                for i in range(ROWS):
                    sums[i] = splat(0.0)
                for tap in range(_TAPS):
                    for i in range(ROWS):
                        sums[i] += weights[tap] * lines[np.uint64(row + i), np.uint64(nearest + tap)]
                for inner in range(first.shape[1]):
                    value = load(inputs, (inner, offset + left))
                    for i in range(ROWS):
                        sums[i] += value * first[np.uint64(row + i), np.uint64(inner)]
                for i in range(ROWS):
                    hidden[row + i] = where(sums[i] > 0.0, sums[i], 0.0)
            for row in range(0, len(second), ROWS):
                for i in range(ROWS):
                    sums[i] = splat(0.0)
                for unit in range(len(first)):
                    for i in range(ROWS):
                        sums[i] += hidden[unit] * second[np.uint64(row + i), np.uint64(unit)]
                for i in range(ROWS):
                    store(scores, (row + i, offset + left), sums[i])


@helper
def _correlate(errors: In2[np.float32], inputs: In2[np.float32], out: Out2[np.float32]) -> None:
    """``out = errors @ inputs.T``, in as many rows as ``out`` has."""
    sums, side = registers(), ROWS if lanes_at_hand() == ROWS * ROWS else 2
    for row in range(0, len(out), side):
        for inner in range(0, len(inputs), side):
            for i in range(side * side):
                sums[i] = splat(0.0)
            for column in range(0, inputs.shape[1], WIDTH):
                for i in range(side):
                    error = load(errors, (row + i, column))
                    for j in range(side):
                        sums[i * side + j] += error * load(inputs, (inner + j, column))
            for i in range(side):
                for j in range(side):
                    out[np.uint64(row + i), np.uint64(inner + j)] = total(sums[i * side + j])


@helper
def _softmax(scores: Out2[np.float32], classes: int) -> None:
    for column in range(0, scores.shape[1], WIDTH):
        largest, mass = load(scores, (0, column)), splat(0.0)
        for label in range(1, classes):
            score = load(scores, (label, column))
            largest = where(score > largest, score, largest)
        for label in range(classes):
            odds = exp2((load(scores, (label, column)) - largest) * _LOG2_E)
            store(scores, (label, column), odds)
            mass += odds
        for label in range(classes):
            store(scores, (label, column), load(scores, (label, column)) / mass)


@kernel
def to_probabilities(colors: In1[np.float32], scores: Out2[np.float32]) -> None:
    """The softmax of each column of ``scores`` (classes, N), in place; 0 where ``colors`` (N,) is NaN."""
    _softmax(scores, len(scores))
    for column in range(0, scores.shape[1], WIDTH):
        color = load(colors, column)
        for label in range(len(scores) if any_of(where(color == color, splat(0), 1) > 0) else 0):
            store(scores, (label, column), where(color == color, load(scores, (label, column)), 0.0))


@kernel
def apply_plain_colors(soft: In2[np.float32], plain: float, probabilities: Out2[np.float32]) -> None:
    """Where a colour is dense in some classes, lower the other classes' probabilities (classes, N), in place.

    ``soft`` has a mixture's probabilities and then its log-likelihood. Far below ``plain``, nothing changes.
    """
    classes = len(probabilities)
    for column in range(0, probabilities.shape[1], WIDTH):
        lead = (load(soft, (classes, column)) - plain) * _LOG2_E
        odds = exp2(where(lead > -40.0, where(lead < 40.0, lead, 40.0), -40.0))
        doubt, mass = splat(1.0) / (odds + 1.0), splat(1e-30)
        for label in range(classes):
            share = load(soft, (label, column))
            share = where(share > 1e-15, share, 0.0) * (odds * doubt)  # denormals are slow
            kept = (share + doubt) * _TOLERANCE
            value = load(probabilities, (label, column)) + share * _PLAIN_BONUS
            value = where(value > 1e-20, value, 0.0) * where(kept < 1.0, kept, 1.0)
            store(probabilities, (label, column), value)
            mass += value
        for label in range(classes):
            store(probabilities, (label, column), load(probabilities, (label, column)) / mass)


@helper
def _adamw_step(weights: Out2[np.float32], state: Out3[np.float32], rate: float, decay: float) -> None:
    """AdamW (Loshchilov and Hutter 2019). ``state`` holds the gradient, its running mean and its running square."""
    for row in range(len(weights)):
        for start in range(0, weights.shape[1], WIDTH):
            at = row, start
            gradient = load(state[0], at)
            mean = load(state[1], at) * _BETA_1 + gradient * (1 - _BETA_1)
            square = load(state[2], at) * _BETA_2 + (gradient * gradient + 1e-12) * (1 - _BETA_2)
            store(state[1], at, where(mean * mean > 1e-30, mean, 0.0))  # denormals are slow
            store(state[2], at, square)
            store(weights, at, load(weights, at) * (1 - rate * decay) - mean * rate / sqrt(square))


@kernel
def train(
    batches: In3[np.float32],
    targets: In3[np.float32],
    order: In1[np.int64],
    rates: In1[np.float64],
    decay: float,
    first: Out2[np.float32],
    second: Out2[np.float32],
    first_state: Out3[np.float32],
    second_state: Out3[np.float32],
    hidden: Out2[np.float32],
    errors: Out2[np.float32],
) -> None:
    """Lower the cross-entropy by one step for each batch in ``order``, at those ``rates``.

    ``batches`` is (B, inputs, N) and ``targets`` (B, classes, N). The layers ``first`` (units, inputs) and
    ``second`` (classes rounded up, units) have whole vectors in a row; their states (3, ...) start at 0.
    ``hidden`` (units, N) and ``errors`` (len(second), N) are scratch space.
    """
    classes, units = targets.shape[1], len(first)
    for step in range(len(order)):
        inputs, wanted = batches[order[step]], targets[order[step]]
        for column in range(0, hidden.shape[1], BLOCK):
            _multiply(first, inputs, column, 0.0, hidden, column)
            hidden[units - 1, column : column + BLOCK] = 1
            _multiply(second, hidden, column, -np.inf, errors, column)
        _softmax(errors, classes)
        for label in range(classes):
            for column in range(0, errors.shape[1], WIDTH):
                store(errors, (label, column), load(errors, (label, column)) - load(wanted, (label, column)))
        errors[classes:] = 0
        _correlate(errors, hidden, second_state[0])
        for unit in range(units):
            for column in range(0, errors.shape[1], WIDTH):
                gradient = splat(0.0)
                for label in range(classes):
                    gradient += load(errors, (label, column)) * second[label, unit]
                store(hidden, (unit, column), where(load(hidden, (unit, column)) > 0.0, gradient, 0.0))
        _correlate(hidden, inputs, first_state[0])
        _adamw_step(first, first_state, rates[step], decay)
        _adamw_step(second, second_state, rates[step], decay)
