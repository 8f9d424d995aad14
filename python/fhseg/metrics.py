"""Scores of a segmentation against human ones, as in the Berkeley benchmark.

There is no background here: the pixels with label 0, or -1, are a region like any other. Regions
are taken as given, connected or not.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import as_numbers
from ._labelled import LabelArray

__all__ = [
    "Scores",
    "covering",
    "global_consistency_error",
    "rand_index",
    "scores",
    "variation_of_information",
]

type Truths = ArrayLike | Sequence[ArrayLike]


class Scores(NamedTuple):
    """The four metrics, each the mean over the true segmentations."""

    covering: float
    rand_index: float
    variation_of_information: float
    global_consistency_error: float


def scores(labels: ArrayLike, truths: Truths, *, threads: int | None = None) -> Scores:
    """Compute all four metrics in one pass.

    Parameters
    ----------
    labels : array_like of int
        The segmentation to score, of any shape and in any numbering from -1 up.
    truths : array_like of int, or a sequence of them
        One or more true segmentations of the same shape.
    threads : int, optional
        The default is every core that the process may use.

    Returns
    -------
    scores : Scores

    Examples
    --------
    >>> scores([[1, 1, 2, 2]], [[5, 5, 5, 5]]).covering
    0.5
    """
    array = _as_labels(labels, "labels")
    if isinstance(truths, list | tuple) and all(np.ndim(t) == array.ndim for t in truths[:1]):
        each = [_as_labels(truth, "truths") for truth in truths]
    else:
        stack = _as_labels(np.asanyarray(truths), "truths")
        each = list(stack) if stack.ndim == array.ndim + 1 else [stack]
    for truth in each:
        if truth.shape != array.shape:
            raise ValueError(f"labels has shape {array.shape} but a truth has {truth.shape}")
    # The kernel scores the background as one more region.
    ours, *theirs = (
        LabelArray(values.reshape(-1), -1, values.dtype).regions(threads)
        for values in (array, *each)
    )
    return Scores(**ours.scores(theirs))


def _as_labels(labels: Any, name: str) -> NDArray[Any]:
    """Those under a masked array's mask become 0."""
    array = as_numbers(name, labels.filled(0) if hasattr(labels, "filled") else labels, "biu")
    return array.astype(np.uint8) if array.dtype.kind == "b" else array


def covering(labels: ArrayLike, truths: Truths, *, threads: int | None = None) -> float:
    """How well each true region is matched by one region. 1 is best.

    It is each true region's best intersection over union, weighted by its area. The arguments are
    those of `scores`.
    """
    return scores(labels, truths, threads=threads).covering


def rand_index(labels: ArrayLike, truths: Truths, *, threads: int | None = None) -> float:
    """The share of pairs of pixels on which both agree whether they are in one region. 1 is best.

    The arguments are those of `scores`.
    """
    return scores(labels, truths, threads=threads).rand_index


def variation_of_information(
    labels: ArrayLike, truths: Truths, *, threads: int | None = None
) -> float:
    """The information, in bits, that each segmentation has and the other lacks. 0 is best.

    The arguments are those of `scores`.
    """
    return scores(labels, truths, threads=threads).variation_of_information


def global_consistency_error(
    labels: ArrayLike, truths: Truths, *, threads: int | None = None
) -> float:
    """How far neither segmentation is a refinement of the other. 0 is best.

    A single region scores 0 too, so never tune on this alone. The arguments are those of `scores`.
    """
    return scores(labels, truths, threads=threads).global_consistency_error
