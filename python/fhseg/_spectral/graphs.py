"""What the spectral recipes share: region graphs, their eigenvectors and their components."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

from .. import _core

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer[Any]]
type Sparse = Any

# Beyond this many nodes a dense solver wakes BLAS's threads, which then spin on the cores that the
# next picture needs. Its time is also cubic.
_MOST_DENSE = 50
# Photographs need about four.
_MOST_RESTARTS = 12


def neighbours(regions: _core.Regions) -> tuple[Integers, Floats]:
    """The pairs of adjacent regions, numbered from 0, and their borders' lengths."""
    borders = regions.adjacency()
    pairs = np.searchsorted(regions.labels(), borders["labels"]).reshape(-1, 2)
    return pairs, borders["lengths"].astype(np.float64)


def symmetric(pairs: Integers, values: Floats, size: int) -> Sparse:
    """The matrix with each value at its pair and, off the diagonal, at the mirrored pair."""
    upper = scipy.sparse.coo_array((values, tuple(pairs.T)), shape=(size, size))
    return (upper + scipy.sparse.triu(upper, 1).T).tocsr()


def slowest_modes(similarity: Sparse, masses: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` smallest solutions of ``L y = value * masses * y``, with ``y' masses y = 1``.

    ``L`` is the graph's Laplacian.
    """
    scaling = scipy.sparse.diags_array(masses**-0.5)
    matrix = scaling @ (scipy.sparse.diags_array(similarity.sum(axis=1)) - similarity) @ scaling
    size = len(masses)
    if size <= max(_MOST_DENSE, 4 * count):
        values, vectors = scipy.linalg.eigh(matrix.toarray(), subset_by_index=(0, count - 1))
    else:
        try:
            values, vectors = _smallest_eigenpairs(matrix.tocsc(), count)
        except RuntimeError as error:
            if "malloc" in str(error).lower():
                raise MemoryError(f"no memory to solve for {size:,} pre-segments") from error
            raise
    order = np.argsort(values)
    return values[order], scaling @ vectors[:, order]


def _smallest_eigenpairs(matrix: Sparse, count: int) -> tuple[Floats, Floats]:
    # The wanted values crowd near 0, where plain Lanczos does not converge. So it runs on the
    # inverse.
    size, shift = matrix.shape[0], 1e-9 * matrix.diagonal().mean()
    # The best ordering takes quadratic time if one region, a background, touches very many.
    has_hub = np.diff(matrix.indptr).max() > 10 * size**0.5
    factors = splu(
        (matrix + shift * scipy.sparse.eye_array(size)).tocsc(),
        permc_spec="COLAMD" if has_hub else "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    inverse = LinearOperator(matrix.shape, factors.solve, dtype=np.float64)
    start = np.random.default_rng(0).random(size)
    solve = partial(eigsh, matrix, count, sigma=-shift, OPinv=inverse, v0=start)
    try:
        values, vectors = solve(tol=1e-9, maxiter=_MOST_RESTARTS)
    except ArpackNoConvergence:
        # Many like objects on one background have nearly equal values. Telling their vectors apart
        # would take thousands of restarts, and any mixture of them is as good a mode.
        values, vectors = solve(tol=1e-2)
    return values, vectors


def classify_each_part(
    similarity: Sparse,
    sizes: Floats,
    n_classes: int,
    classify: Callable[[Sparse, Floats, int], Integers],
) -> Integers:
    """Classes for a graph that a mask may have cut into parts.

    Each part would use up an eigenvector merely to stand apart. So each is classified alone, with
    a share of the classes that follows its size.
    """
    if n_classes >= len(sizes):
        return np.arange(len(sizes))
    _, parts = connected_components(similarity, directed=False)
    shares = np.rint(n_classes * np.bincount(parts, sizes) / sizes.sum()).astype(int)
    classes: Integers = parts.astype(np.int64) * n_classes
    for part in np.flatnonzero(shares > 1):
        members = np.flatnonzero(parts == part)
        share = min(shares[part], len(members))
        classes[members] += classify(similarity[members][:, members], sizes[members], share)
    return classes


def connected_groups(pairs: Integers, classes: Integers) -> NDArray[np.uint32]:
    """Splits each class into its connected groups of regions."""
    linked = pairs[classes[pairs[:, 0]] == classes[pairs[:, 1]]]
    graph = symmetric(linked, np.ones(len(linked)), len(classes))
    return np.asarray(connected_components(graph, directed=False)[1], np.uint32)
