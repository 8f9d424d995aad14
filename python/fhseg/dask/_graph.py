"""Builds the task graph: contract the chunks, combine them in a tree, and hand the labels down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from .. import _core
from . import _tasks
from ._chunks import Box, Chunking, Index
from ._layers import Key, Layers
from ._tasks import Settings, Stage


@dataclass(frozen=True)
class _Node:
    """The keys of one contraction's results."""

    remainder: Key
    record: Key
    count: Key
    finished: Key
    chunks: Box
    children: Sequence[_Node]


class Builder:
    def __init__(
        self, image: da.Array, mask: da.Array | None, settings: Settings, halo: Sequence[int]
    ) -> None:
        self.arrays: list[Any] = [image] if mask is None else [image, mask]
        self.settings = settings
        self.halo = halo[3 - len(settings.shape) :]
        self.chunking = Chunking(image.chunks[:-1])
        self.layers = Layers(self.arrays)
        self.add = self.layers.add

    def labels(self, passes: list[list[Stage]]) -> da.Array:
        """Each pass needs the labels of the one before, and the last gives the result."""
        # 8-bit values have a fixed range, which saves a pass over them.
        spans = None if self.arrays[0].dtype == np.uint8 else self.spans()
        chunking, settings = self.chunking, self.settings
        solutions: dict[Index, Key] = {}
        done = None
        for stages in passes:
            contractions = {}
            for index, window in self.windows(self.read(done or spans)).items():
                seamed = chunking.window(index, [0] * len(index))
                sources = list(chunking.touching(seamed)) if solutions else []
                constants = [
                    settings,
                    self.boxes(index),
                    stages,
                    list(map(chunking.chunk, sources)),
                ]
                earlier = [solutions[source] for source in sources]
                contractions[index] = self.add(_tasks.contract, constants, window, spans, earlier)
            solutions, done = self.solve(contractions, stages)

        blocks = {i: self.add(_tasks.paint, [chunking.chunk(i)], s) for i, s in solutions.items()}
        return self.layers.array(self.arrays[0].chunks[:-1], blocks)

    def spans(self) -> Key:
        parts = [
            self.add(_tasks.histograms, [self.settings, self.chunking.chunk(index)], patch)
            for index, patch in self.read(None).items()
        ]
        pixels = math.prod(self.settings.shape)
        while len(parts) > 1:
            groups = [parts[start : start + 4] for start in range(0, len(parts), 4)]
            parts = [self.add(_tasks.add_histograms, [pixels], group) for group in groups]
        return self.add(_tasks.band_spans, [], parts[0])

    def boxes(self, index: Index) -> tuple[Box, Box]:
        return self.chunking.chunk(index), self.chunking.window(index, self.halo)

    def read(self, after: Key | None) -> dict[Index, Key]:
        """Each chunk's patch. A later pass reads the chunks again, and only `after` that task."""
        image, *masks = self.layers.read(after)
        return {
            index: self.add(
                _tasks.load, [self.settings], image[*index, 0], *(mask[index] for mask in masks)
            )
            for index in self.chunking.indices()
        }

    def windows(self, patches: dict[Index, Key]) -> dict[Index, Key]:
        """Each chunk's patch, grown by its seams and halo."""
        grown = {}
        for index in patches:
            window = self.chunking.window(index, self.halo)
            places, parts = [], []
            for source in self.chunking.touching(window):
                chunk, part = self.chunking.chunk(source), patches[source]
                shared = chunk.overlap(window)
                places.append(shared.within(window))
                parts.append(
                    part if shared == chunk else self.add(_tasks.crop, [shared.within(chunk)], part)
                )
            grown[index] = self.add(_tasks.assemble, [window.shape, places], parts)
        return grown

    def solve(
        self, contractions: dict[Index, Key], stages: list[Stage]
    ) -> tuple[dict[Index, Key], Key]:
        """Returns each chunk's solutions, and a small task that ends the upward pass."""
        nodes = []

        def combine(chunks: Box) -> _Node:
            children = [combine(part) for part in _parts(chunks)]
            result = contractions[chunks.start]
            if children:
                constants = [self.settings, self.chunking.box(chunks), stages]
                result = self.add(
                    _tasks.combine, constants, [child.remainder for child in children]
                )
            # Each field is a task of its own, so that the large remainder is freed once it is used.
            names = ("remainder", "record", "record.nodes", "finished")
            remainder, record, count, finished = (
                self.add(_tasks.field, [name], result) for name in names
            )
            nodes.append(_Node(remainder, record, count, finished, chunks, children))
            return nodes[-1]

        root = combine(Box((0,) * len(self.halo), self.chunking.counts))
        firsts = self.add(_tasks.sorted_firsts, [], [node.finished for node in nodes])
        solutions = {}

        def hand_down(node: _Node, *node_labels: Key) -> None:
            solution = self.add(_tasks.solve, [], node.record, node.finished, firsts, *node_labels)
            if not node.children:
                solutions[node.chunks.start] = solution
            counts = [child.count for child in node.children]
            for place, child in enumerate(node.children):
                hand_down(child, self.add(_tasks.hand_down, [], solution, counts[: place + 1]))

        hand_down(root)
        return solutions, self.add(len, [], firsts)


def _parts(chunks: Box) -> list[Box]:
    """The boxes of chunks that are combined into this one; none for a single chunk."""
    if max(chunks.shape) == 1:
        return []
    axes = slice(-len(chunks.shape), None)
    parts = _core.cut_chunks(chunks.as_volume())
    return [Box(tuple(part["start"][axes]), tuple(part["stop"][axes])) for part in parts]
