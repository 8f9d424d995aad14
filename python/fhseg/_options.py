"""Turns arguments into the plain types that the kernels take. Their values are checked there."""

import numbers
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

type Color = Literal["planes", "euclidean", "lab"]
type Scales = float | Sequence[float] | NDArray[Any]
type Threshold = Callable[[NDArray[np.int64]], ArrayLike] | Literal["perimeter"] | None
type Tau = tuple[_Factors, int] | str | None

# Counts beyond this mean "all of them", and still fit the kernels' integers.
_LARGEST_COUNT = 2**62


def _scalar(value: object) -> object:
    """Unwraps 0-d arrays and tensors."""
    return np.asarray(value).item() if getattr(value, "ndim", None) == 0 else value


def number(name: str, value: object) -> float:
    value = _scalar(value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def integer(name: str, value: object) -> int:
    real = number(name, value)
    if not real.is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(real)


def count(name: str, value: object, least: int = 0) -> int:
    whole = integer(name, value)
    if whole < least:
        raise ValueError(f"{name} must be {least} or more, not {value!r}")
    return min(whole, _LARGEST_COUNT)


def optional_count(name: str, value: object, least: int = 0) -> int | None:
    return None if value is None else count(name, value, least)


def thread_count(threads: object) -> int | None:
    return optional_count("threads", threads, least=1)


def _is_sequence(value: object) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def number_list(name: str, values: Any) -> list[float]:
    # A set has no order, and a mapping would give its keys.
    if not _is_sequence(values) or isinstance(values, Set | Mapping):
        raise TypeError(f"{name} must be a sequence of numbers, not {values!r}")
    return [number(name, value) for value in values]


def number_or_list(name: str, value: object) -> float | list[float]:
    return number_list(name, value) if _is_sequence(value) else number(name, value)


def first_label(start_label: object) -> int:
    start = integer("start_label", start_label)
    if start not in (0, 1):
        raise ValueError(f"start_label must be 0 or 1, not {start_label!r}")
    return start


def image_scales(k: Scales | None, shape: tuple[int, ...]) -> tuple[list[float], tuple[int, ...]]:
    """As `scales`, with the default for a picture or a volume."""
    return scales(_core.default_k(shape) if k is None else k)


def scales(k: Scales) -> tuple[list[float], tuple[int, ...]]:
    """The values of `k`, and the axes that they add to the result."""
    if not _is_sequence(k):
        return [number("k", k)], ()
    ks = number_list("k", k)
    return ks, (len(ks),)


class _Factors:
    """Evaluates a caller's `tau` on a range of sizes. A class, so that dask can pickle it."""

    def __init__(self, function: Callable[[NDArray[np.int64]], ArrayLike]) -> None:
        self.function = function

    def __call__(self, start: int, stop: int) -> NDArray[np.float64]:
        sizes = np.arange(start, stop, dtype=np.int64)
        factors = np.asarray(self.function(sizes), dtype=np.float64)
        if factors.shape not in (sizes.shape, ()):
            raise ValueError(f"tau gave shape {factors.shape} for sizes of shape {sizes.shape}")
        return np.broadcast_to(factors, sizes.shape).copy()


def threshold(tau: Threshold, largest_size: int) -> Tau:
    if callable(tau):
        return _Factors(tau), largest_size
    if tau is None or (isinstance(tau, str) and tau == "perimeter"):
        return tau
    raise ValueError(f"tau must be None, 'perimeter' or a function of sizes, not {tau!r}")


class GridOptions(NamedTuple):
    ks: list[float]
    sigma: float
    min_size: int
    color: str | None
    connectivity: int | None
    spacing: list[float] | None
    tau: Tau


def grid_options(
    ks: list[float],
    sigma: object,
    min_size: object,
    color: object,
    connectivity: object,
    spacing: object,
    tau: Tau,
) -> GridOptions:
    return GridOptions(
        ks,
        number("sigma", sigma),
        count("min_size", min_size),
        None if color is None else str(color),
        optional_count("connectivity", connectivity),
        None if spacing is None else number_list("spacing", spacing),
        tau,
    )
