"""What the tasks do: call the engine's kernels, and pass their results along."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import Labels, as_picture, flat, included_pixels
from .._options import GridOptions
from ._chunks import Box, Index

Piece: TypeAlias = list[NDArray[np.uint8]]
Stage: TypeAlias = int | list[Labels] | None


class Settings(NamedTuple):
    options: GridOptions
    data_range: float | None
    shape: Index
    threads: int | None
    max_leftover: int

    @property
    def whole(self) -> Box:
        return Box((0,) * len(self.shape), self.shape).as_volume()


class Patch(NamedTuple):
    """Some pixels, with channels last, and which of them count."""

    values: NDArray[Any]
    mask: NDArray[np.bool_] | None


class Record(NamedTuple):
    """How a contraction numbered things: 0 if masked, then its piece's nodes, then what it finished.

    These are all kept until the labels come back down, so a chunk's numbers are run-length coded.
    """

    nodes: int
    numbers: NDArray[np.integer[Any]]
    # For a chunk, a bit for each pixel, set where a run starts.
    starts: NDArray[np.uint8] | None


class Contraction(NamedTuple):
    piece: Piece
    record: Record
    # The first pixels of the regions that it finished.
    finished: NDArray[np.uint64]


def load(values: Any, mask: Any = None) -> Patch:
    return Patch(np.asarray(values), included_pixels(values, -1, mask, values.shape[:-1]))


def load_labels(*planes: Labels) -> Patch:
    return Patch(np.stack(planes, axis=-1), None)


def crop(window: tuple[slice, ...], patch: Patch) -> Patch:
    """A copy, so that the chunk need not stay in memory for its neighbour's sake."""
    return Patch(
        patch.values[window].copy(), None if patch.mask is None else patch.mask[window].copy()
    )


def assemble(shape: Index, places: Sequence[tuple[slice, ...]], patches: Sequence[Patch]) -> Patch:
    values = np.empty((*shape, patches[0].values.shape[-1]), patches[0].values.dtype)
    mask = np.ones(shape, bool) if any(patch.mask is not None for patch in patches) else None
    for place, patch in zip(places, patches, strict=True):
        values[place] = patch.values
        if mask is not None and patch.mask is not None:
            mask[place] = patch.mask
    return Patch(values, mask)


def extremes(box: Box, patch: Patch) -> tuple[float, float]:
    return _core.extremes(as_picture(patch.values, -1, patch.mask), box.as_volume().start)


def overall_extremes(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in parts), max(high for _, high in parts)


def contract(
    settings: Settings,
    boxes: tuple[Box, Box],
    plane: int | None,
    patch: Patch,
    value_range: Sequence[float],
    plane_labels: Patch | None = None,
) -> Contraction:
    """Contracts a chunk. `boxes` are the chunk and the window that the patches cover."""
    stage: Stage = plane
    if plane_labels is not None:
        stage = [flat(labels) for labels in np.moveaxis(plane_labels.values, -1, 0)]
    piece, nodes, finished, numbers = _core.contract_block(
        as_picture(patch.values, -1, patch.mask, settings.data_range),
        [boxes[0].as_volume(), boxes[1].as_volume(), settings.whole],
        (value_range[0], value_range[1]),
        settings.options,
        stage,
        settings.threads,
    )
    starts = np.ones(len(numbers), bool)
    np.not_equal(numbers[1:], numbers[:-1], out=starts[1:])
    runs = numbers[np.flatnonzero(starts)].astype(np.min_scalar_type(nodes + len(finished)))
    return Contraction(piece, Record(nodes, runs, np.packbits(starts)), finished)


def combine(settings: Settings, box: Box, stage: Stage, pieces: list[Piece]) -> Contraction:
    size = sum(part.nbytes for piece in pieces for part in piece)
    if size > settings.max_leftover:
        raise MemoryError(
            f"a block of shape {box.shape} leaves {size:,} bytes of undecided graph, more than "
            f"max_leftover={settings.max_leftover:,}: raise that if the workers have three times "
            "as much memory, or segment a smaller array"
        )
    piece, nodes, finished, numbers = _core.combine_pieces(
        pieces, [box.as_volume(), settings.whole], settings.options, stage, settings.threads
    )
    return Contraction(piece, Record(nodes, numbers, None), finished)


def sorted_firsts(finished: Sequence[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    """Every region's first pixel. A region's label is its place here, from 1."""
    if (count := sum(map(len, finished))) > np.iinfo(np.int32).max:
        raise ValueError(f"{count:,} regions do not fit int32 labels: raise k or min_size")
    firsts = np.concatenate(finished)
    firsts.sort()
    return firsts


def label_numbers(
    record: Record,
    finished: NDArray[np.uint64],
    firsts: NDArray[np.uint64],
    node_labels: Labels | None = None,
) -> Labels:
    """The label for each of a record's numbers, given those of its piece's nodes."""
    parts = [[0], [] if node_labels is None else node_labels, np.searchsorted(firsts, finished) + 1]
    return np.concatenate(parts, dtype=np.int32, casting="unsafe")


def hand_down(record: Record, labels: Labels, earlier: Sequence[int], nodes: int) -> Labels:
    """The labels of one child's nodes, which follow those of the `earlier` children."""
    start = sum(earlier)
    return labels[record.numbers[start : start + nodes]]


def paint(shape: Index, record: Record, labels: Labels) -> Labels:
    assert record.starts is not None
    pixels = int(np.prod(shape))
    starts = np.flatnonzero(np.unpackbits(record.starts, count=pixels).view(bool))
    return np.repeat(labels[record.numbers], np.diff(starts, append=pixels)).reshape(shape)
