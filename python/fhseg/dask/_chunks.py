"""Wraps arrays for dask, and finds the boxes that their chunks cover."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from .._arrays import channels_last
from .._containers import is_xarray

type Index = tuple[int, ...]

# Enough to make seams and task overhead small, and few enough to keep every core busy.
_CHUNK_PIXELS = 2048 * 2048


class Box(NamedTuple):
    start: Index
    stop: Index

    @property
    def shape(self) -> Index:
        return tuple(stop - start for start, stop in zip(self.start, self.stop, strict=True))

    def within(self, outer: Box) -> tuple[slice, ...]:
        """Where this lies in an array that covers `outer`."""
        return tuple(slice(a - o, b - o) for a, b, o in zip(*self, outer.start, strict=True))

    def overlap(self, other: Box) -> Box:
        return Box(
            tuple(map(max, self.start, other.start, strict=True)),
            tuple(map(min, self.stop, other.stop, strict=True)),
        )

    def as_volume(self) -> Box:
        """The kernels take a picture as a volume of depth 1."""
        return self if len(self.start) == 3 else Box((0, *self.start), (1, *self.stop))


class Chunking:
    def __init__(self, chunks: Sequence[Sequence[int]]) -> None:
        self.bounds = [[0, *itertools.accumulate(sizes)] for sizes in chunks]
        self.counts = tuple(len(sizes) for sizes in chunks)
        self.whole = self.box(Box((0,) * len(chunks), self.counts))

    def indices(self) -> Iterator[Index]:
        return np.ndindex(self.counts)

    def box(self, chunks: Box) -> Box:
        """The pixels of a box of chunks."""
        start, stop = (
            tuple(map(list.__getitem__, self.bounds, corner, strict=True)) for corner in chunks
        )
        return Box(start, stop)

    def chunk(self, index: Index) -> Box:
        return self.box(Box(index, tuple(i + 1 for i in index)))

    def window(self, index: Index, halo: Sequence[int]) -> Box:
        """A chunk with the seams after it, and with all that smoothing reaches from there."""
        start, stop = self.chunk(index)
        start = tuple(at - reach for at, reach in zip(start, halo, strict=True))
        stop = tuple(at + 1 + reach for at, reach in zip(stop, halo, strict=True))
        return Box(start, stop).overlap(self.whole)

    def touching(self, box: Box) -> Iterator[Index]:
        ranges = (
            range(bisect.bisect_right(bounds, start) - 1, bisect.bisect_left(bounds, stop))
            for bounds, start, stop in zip(self.bounds, *box, strict=True)
        )
        return itertools.product(*ranges)


def wrap(array: Any, channel_axis: int | None) -> da.Array:
    """A dask array as it is, or a new one whose chunks suit the engine and the storage."""
    if is_xarray(array):
        # An xarray's `data` would load a lazily opened file.
        array = getattr(array, "variable", array) if array.chunks is None else array.data
    if isinstance(array, da.Array):
        return array
    array = array if hasattr(array, "shape") and hasattr(array, "dtype") else np.asarray(array)
    stored = getattr(array, "chunks", None) or (1,) * array.ndim
    chunks = list(array.shape)
    spatial = sorted(set(range(array.ndim)) - {channel_axis}, key=chunks.__getitem__)
    budget = _CHUNK_PIXELS
    for done, axis in enumerate(spatial):
        side = max(1, round(budget ** (1 / (len(spatial) - done))))
        step = stored[axis] if stored[axis] <= 2 * side else 1
        chunks[axis] = max(1, min(chunks[axis], math.ceil(side / step) * step))
        budget = max(1, budget // chunks[axis])
    # Hashing the contents for a name would read all of them.
    wrapped = da.from_array(
        _Unread(array),
        chunks,
        name=False,
        asarray=False,
        fancy=False,
        meta=np.empty((0,) * array.ndim, array.dtype),
    )
    return wrapped  # type: ignore[no-any-return]


class _Unread:
    """Hides what an array is, since dask copies a NumPy one, even a memory map, to wrap it."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, window: tuple[slice, ...]) -> Any:
        return np.asanyarray(self.array[window])


def wrap_image(array: Any, channel_axis: int | None) -> da.Array:
    """With a last axis of channels in one chunk, and no empty chunks."""
    image = channels_last(wrap(array, channel_axis), channel_axis)
    spatial = [tuple(size for size in sizes if size) or (0,) for sizes in image.chunks[:-1]]
    return image.rechunk((*spatial, image.shape[-1:]))  # type: ignore[no-any-return]
