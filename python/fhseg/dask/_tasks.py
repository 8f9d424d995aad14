"""What the tasks do: call the engine's kernels, and pass their results along.

A pass over the raster segments one graph, or one for each colour plane. Every task handles all of
a pass's graphs, as lists, so that none of them runs ahead and piles up its results.
"""

import math
import sys
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numcodecs import Blosc
from numpy.typing import NDArray

from .. import _core
from .._arrays import DataRange, Labels, Picture, as_picture, both, flat, included_pixels
from .._containers import Nodata
from .._core import Remainder
from .._options import GridOptions
from ._chunks import Box, Index

# Names one of the graphs to the engine, which lists them.
type Stage = int
type Histograms = list[NDArray[np.uint64]]
# Each band's span over the whole raster. 8-bit values need none.
type Spans = list[dict[str, float]] | None

_CODEC = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE)


class Settings(NamedTuple):
    options: GridOptions
    data_range: DataRange
    nodata: Nodata
    shape: Index
    threads: int | None
    max_leftover: int

    def place(self, block: Box, window: Box) -> Place:
        whole = Box((0,) * len(self.shape), self.shape)
        return Place(block=block.as_volume(), window=window.as_volume(), whole=whole.as_volume())


class Place(NamedTuple):
    """A block, the window around it that holds its seams and their halo, and the raster."""

    block: Box
    window: Box
    whole: Box


class Inputs(NamedTuple):
    """What is known of a window. `earlier` has its labels from each stage of the pass before."""

    picture: Picture
    spans: Spans
    earlier: list[Labels]


class Patch(NamedTuple):
    """Some pixels, with channels last, and which of them count."""

    values: NDArray[Any]
    mask: NDArray[np.bool_] | None


class Record(NamedTuple):
    """A contraction's numbers: 0 if masked, then its remainder's nodes, then what it finished.

    These are all kept until the labels come back down, so they are compressed.
    """

    nodes: int
    numbers: bytes
    # A chunk's numbers are those of its runs. This has a bit for each pixel, set where one starts.
    starts: bytes | None


def _record(nodes: int, numbers: Labels, starts: NDArray[np.bool_] | None = None) -> Record:
    bits = None if starts is None else _CODEC.encode(np.packbits(starts))
    return Record(nodes, _CODEC.encode(numbers) if len(numbers) else b"", bits)


def _numbers(record: Record) -> Labels:
    return np.frombuffer(record.numbers and _CODEC.decode(record.numbers), np.int32)


class Contraction(NamedTuple):
    remainder: Remainder
    record: Record
    # The first pixels of the regions that it finished.
    finished: NDArray[np.uint64]


class Solution(NamedTuple):
    """A record, and the label for each of its numbers."""

    record: Record
    labels: Labels


def load(settings: Settings, values: Any, mask: Any = None) -> Patch:
    bands, included = np.asarray(values), included_pixels(values, -1, mask, values.shape[:-1])
    return Patch(bands, both(included, settings.nodata.leaves(bands)))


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


def histograms(settings: Settings, box: Box, patch: Patch) -> Histograms:
    picture = as_picture(patch.values, -1, patch.mask)
    return _core.block_histograms(picture, box.as_volume().start, math.prod(settings.shape))


def add_histograms(pixels: int, parts: Sequence[Histograms]) -> Histograms:
    return _core.add_histograms(pixels, parts)


def band_spans(whole: Histograms) -> Spans:
    return _core.band_spans(whole)


def contract(
    settings: Settings,
    boxes: tuple[Box, Box],
    stages: Sequence[Stage],
    sources: Sequence[Box],
    patch: Patch,
    spans: Spans,
    earlier: Sequence[list[Solution]],
) -> list[Contraction]:
    """Contracts a chunk. `boxes` are the chunk and the window that the patch covers.

    After the first pass, `earlier` has the solutions of the `sources`: the chunks that this one's
    seams reach.
    """
    picture = as_picture(patch.values, -1, patch.mask, settings.data_range)
    labels = [_window_labels(*boxes, sources, own) for own in zip(*earlier, strict=True)]
    inputs, place = Inputs(picture, spans, labels), settings.place(*boxes)

    def contract_one(stage: Stage) -> Contraction:
        outcome = _core.contract_block(inputs, place, settings.options, stage, settings.threads)
        numbers = outcome["numbers"]
        starts = np.ones(len(numbers), bool)
        np.not_equal(numbers[1:], numbers[:-1], out=starts[1:])
        record = _record(outcome["nodes"], numbers[np.flatnonzero(starts)], starts)
        return Contraction(outcome["remainder"], record, outcome["finished"])

    return [contract_one(stage) for stage in stages]


def _window_labels(
    block: Box, window: Box, chunks: Sequence[Box], solutions: Sequence[Solution]
) -> Labels:
    """One stage's labels over a window. Only those of the block and its seams are filled in."""
    seamed = Box(block.start, tuple(stop + 1 for stop in block.stop))
    labels = np.zeros(window.shape, np.int32)
    for chunk, solution in zip(chunks, solutions, strict=True):
        part = chunk.overlap(seamed)
        labels[part.within(window)] = _paint(chunk, part, solution)
    return flat(labels)


def combine(
    settings: Settings, box: Box, stages: Sequence[Stage], children: Sequence[list[Remainder]]
) -> list[Contraction]:
    size = sum(sys.getsizeof(remainder) for child in children for remainder in child)
    if size > settings.max_leftover:
        raise MemoryError(
            f"a block of shape {box.shape} leaves {size:,} bytes of undecided graph, more than "
            f"max_leftover={settings.max_leftover:,}: raise that if the workers have three times "
            "as much memory, or segment a smaller array"
        )

    def combine_one(stage: Stage, *remainders: Remainder) -> Contraction:
        place, threads = settings.place(box, box), settings.threads
        outcome = _core.combine_remainders(remainders, place, settings.options, stage, threads)
        record = _record(outcome["nodes"], outcome["numbers"])
        return Contraction(outcome["remainder"], record, outcome["finished"])

    return list(map(combine_one, stages, *children, strict=True))


def field(name: str, contractions: list[Contraction]) -> list[Any]:
    return list(map(attrgetter(name), contractions))


def sorted_firsts(finished: Sequence[list[NDArray[np.uint64]]]) -> list[NDArray[np.uint64]]:
    """Every region's first pixel. A region's label is its place here, from 1."""
    layers = list(zip(*finished, strict=True))
    if (count := max(sum(map(len, layer)) for layer in layers)) > np.iinfo(np.int32).max:
        raise ValueError(f"{count:,} regions do not fit int32 labels: raise k or min_size")
    return [np.sort(np.concatenate(layer)) for layer in layers]


def solve(
    records: list[Record],
    finished: list[NDArray[np.uint64]],
    firsts: list[NDArray[np.uint64]],
    node_labels: list[Labels] | None = None,
) -> list[Solution]:
    """Labels what the records finished. Their remainders' nodes were labelled further up."""
    solutions = []
    for layer, record in enumerate(records):
        inherited: Any = [] if node_labels is None else node_labels[layer]
        parts = [[0], inherited, np.searchsorted(firsts[layer], finished[layer]) + 1]
        solutions.append(Solution(record, np.concatenate(parts, dtype=np.int32, casting="unsafe")))
    return solutions


def hand_down(solutions: list[Solution], node_counts: Sequence[list[int]]) -> list[Labels]:
    """The labels of a child's nodes, given the node counts of the children up to that one."""
    return [
        labels[_numbers(record)[sum(counts[:-1]) : sum(counts)]]
        for (record, labels), *counts in zip(solutions, *node_counts, strict=True)
    ]


def paint(chunk: Box, solutions: list[Solution]) -> Labels:
    return _paint(chunk, chunk, solutions[0])


def _paint(chunk: Box, part: Box, solution: Solution) -> Labels:
    record, labels = solution
    numbers, pixels = _numbers(record), math.prod(chunk.shape)
    bits = np.frombuffer(_CODEC.decode(record.starts), np.uint8)
    starts = np.flatnonzero(np.unpackbits(bits, count=pixels).view(bool))
    if part == chunk:
        return np.repeat(labels[numbers], np.diff(starts, append=pixels)).reshape(chunk.shape)
    wanted = np.ravel_multi_index(np.ogrid[part.within(chunk)], chunk.shape)
    return labels[numbers[np.searchsorted(starts, wanted, side="right") - 1]]
