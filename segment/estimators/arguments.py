"""Checks of what the estimators are given, in the words that scikit-learn's users know."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from segment.base.errors import InvalidValue
from segment.base.planes import Doubles


def check_numbers(estimator: Any, kind: type, **least: float) -> None:
    """Each named parameter must be an int or a float, and at least that."""
    for name, bound in least.items():
        value = getattr(estimator, name)
        if not (isinstance(value, Integral if kind is int else Real) and bound <= float(value) < np.inf):
            _refuse(estimator, name, f"{'an int' if kind is int else 'a float'} of {bound} or more")


def check_choice(estimator: Any, name: str, choices: Collection[str | bool]) -> None:
    value = getattr(estimator, name)
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        _refuse(estimator, name, f"one of {', '.join(map(repr, choices))}")


def _refuse(estimator: Any, name: str, expected: str) -> None:
    raise InvalidValue(
        f"The {name!r} parameter of {type(estimator).__name__} must be {expected}, "
        f"not {getattr(estimator, name)!r}"
    )


def checked_rows(estimator: Any, X: Any, fitting: bool, least: int = 1) -> NDArray[Any]:
    """X as a dense (N, D) array of its own dtype. ``Rows`` finds what is not finite, at no cost for pixels."""
    if not fitting:
        check_is_fitted(estimator)
    rows = validate_data(
        estimator,
        X,
        reset=fitting,
        accept_sparse=estimator.__sklearn_tags__().input_tags.sparse and "csr",
        dtype=[np.float64, np.float32, np.uint8],
        ensure_all_finite=False,
        ensure_min_samples=least,
    )
    return rows if isinstance(rows, np.ndarray) else np.asarray(rows.toarray())


def checked_array(value: Any, name: str, shape: tuple[int, ...]) -> Doubles:
    array: Doubles = check_array(value, dtype=np.float64, ensure_2d=False, allow_nd=True, input_name=name)
    if array.shape != shape:
        raise InvalidValue(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def checked_weights(sample_weight: Any, size: int) -> Doubles | None:
    if sample_weight is None:
        return None
    given = np.full(size, sample_weight) if isinstance(sample_weight, Real) else sample_weight
    weights = checked_array(given, "sample_weight", (size,))
    if weights.min() < 0:
        raise InvalidValue("Negative values in data passed to sample_weight")
    if not weights.any():
        raise InvalidValue("sample_weight must hold at least one weight that is not zero")
    return weights


def float_type(rows: NDArray[Any]) -> type:
    """The dtype of results: as in scikit-learn, float32 stays float32."""
    return np.float32 if rows.dtype == np.float32 else np.float64
