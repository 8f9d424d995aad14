"""Tan and Wang's multilevel K-way normalized cut, solved over pre-segments."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .. import _core
from .._arrays import Picture
from .graphs import (
    Floats,
    Integers,
    Sparse,
    classify_each_part,
    connected_groups,
    neighbours,
    slowest_modes,
    symmetric,
)

_MOST_ROUNDS = 100


def groups(regions: _core.Regions, picture: Picture, n_classes: int) -> NDArray[np.uint32]:
    """The group of each pre-segment."""
    links, votes, cells = _core.affinity(regions, picture)
    if n_classes >= len(cells):
        return np.arange(len(cells), dtype=np.uint32)
    links, votes = links.reshape(-1, 3), votes.reshape(-1, 3)
    # Small pre-segments vanish in shrinking, and get their class by vote below.
    kept = np.flatnonzero(cells)
    similarity = symmetric(links[:, :2].astype(np.intp), links[:, 2], len(cells))[kept][:, kept]
    classes = np.zeros(len(cells), np.intp)
    classes[kept] = classify_each_part(similarity, cells[kept], n_classes, _cut)

    # Each pre-segment takes the class that covers most of its pixels at full size.
    voters, owners = votes[:, :2].T.astype(np.intp)
    ballots = scipy.sparse.coo_array((votes[:, 2], (voters, classes[owners]))).tocsr().tocoo()
    ranked = np.lexsort((ballots.col, -ballots.data, ballots.row))
    _, winners = np.unique(ballots.row[ranked], return_index=True)
    return connected_groups(neighbours(regions)[0], ballots.col[ranked[winners]])


def _cut(similarity: Sparse, sizes: Floats, n_classes: int) -> Integers:
    _, vectors = slowest_modes(similarity, similarity.sum(axis=1), n_classes)
    return discretise(vectors, sizes)


def discretise(vectors: Floats, weights: Floats) -> Integers:
    """Yu and Shi's rotation of eigenvectors toward the nearest hard assignment."""
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    size, n_classes = rows.shape
    # Start from rows that are as near to orthogonal as can be found.
    rotation = np.empty((n_classes, n_classes))
    rotation[:, 0] = rows[np.argmax(rows @ (weights @ rows))]
    overlap = np.zeros(size)
    for column in range(1, n_classes):
        overlap += np.abs(rows @ rotation[:, column - 1])
        rotation[:, column] = rows[np.argmin(overlap)]

    classes = np.argmax(rows @ rotation, axis=1)
    for _ in range(_MOST_ROUNDS):
        sums = [np.bincount(classes, weights * column, n_classes) for column in rows.T]
        left, _, right = np.linalg.svd(sums)
        previous, classes = classes, np.argmax(rows @ (left @ right), axis=1)
        if np.array_equal(previous, classes):
            break
    return np.asarray(classes)
