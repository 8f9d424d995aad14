"""Lazy labels, cut into the blocks that tasks take."""

import math
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._labelled import LabelCoding, without_band
from ._chunks import Chunking, wrap_image


class LabelBlocks(NamedTuple):
    values: da.Array
    coding: LabelCoding

    @classmethod
    def of(cls, labels: Any, background: object) -> LabelBlocks:
        labels = without_band(labels) if hasattr(labels, "shape") else np.asarray(labels)
        if any(math.isnan(size) for size in labels.shape):
            raise ValueError("labels has chunks of unknown size: call compute_chunk_sizes() first")
        if labels.ndim not in (2, 3):
            raise ValueError(f"labels must be a 2-D or 3-D array, not one of shape {labels.shape}")
        coding = LabelCoding.of(labels, background)
        # A wrong type is refused now, before anything is read.
        coding.read(np.empty((0, 0), labels.dtype))
        return cls(wrap_image(labels, None)[..., 0], coding)

    @property
    def chunking(self) -> Chunking:
        return Chunking(self.values.chunks)

    def delayed(self, array: da.Array | None) -> NDArray[np.object_]:
        """The blocks of an array with these chunks, by their index. None has None for each."""
        counts = self.values.numblocks
        if array is None:
            return np.full(counts, None)
        # Optimising would fuse the reading into each array, and so read shared chunks twice.
        return np.reshape(array.to_delayed(optimize_graph=False), counts)
