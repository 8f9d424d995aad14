"""Measures each block in memory, and joins the rows of the regions that lie in several."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from .._containers import Nodata
from .._labelled import LabelArray, LabelCoding, masked_picture
from .._regions import Stats, measure
from ._chunks import Index
from ._label_blocks import LabelBlocks


class Settings(NamedTuple):
    coding: LabelCoding
    # The image's.
    nodata: Nodata
    has_channels: bool
    spacing: list[float] | None
    threads: int | None


def measure_blocks(blocks: LabelBlocks, bands: da.Array | None, settings: Settings) -> Stats:
    """`bands` has the labels' chunks, and a last axis of channels."""
    inputs = [blocks.delayed(array) for array in (blocks.values, bands)]
    chunking, tables, faces = blocks.chunking, [], {}
    for index in chunking.indices():
        origin = chunking.chunk(index).start
        task = delayed(_measure_block, nout=2)(settings, origin, *(each[index] for each in inputs))
        table, faces[index] = task
        tables.append(table)
    seams = [
        delayed(_count_contacts)(faces[earlier], faces[index], axis)
        for index in faces
        for axis in range(len(index))
        if (earlier := (*index[:axis], index[axis] - 1, *index[axis + 1 :])) in faces
    ]
    parts, contacts = dask.compute(tables, seams)  # type: ignore[attr-defined]
    stats = _join_rows(parts)

    # A block counts the sides on its edge as perimeter, even where the region goes on.
    steps = settings.spacing or [1.0] * blocks.values.ndim
    for axis, labels, pairs in contacts:
        face = math.prod(steps[:axis] + steps[axis + 1 :])
        stats["perimeter"][np.searchsorted(stats["label"], labels)] -= 2 * face * pairs
    return stats


def _measure_block(
    settings: Settings, origin: Index, labels: NDArray[Any], bands: Any
) -> tuple[Stats, list[tuple[LabelArray, LabelArray]]]:
    """The block's statistics in the whole array's coordinates, and its two faces on each axis."""
    array, picture = settings.coding.read(labels), None
    if bands is not None:
        values, axis = (bands, -1) if settings.has_channels else (bands[..., 0], None)
        picture = masked_picture(values, axis, settings.nodata)
        array, picture = array.hiding(picture.mask), picture._replace(mask=None)
    try:
        regions = array.regions(settings.threads)
        stats = measure(regions, picture, len(origin), array.dtype, settings.spacing)
    except ValueError as error:
        raise ValueError(f"in the chunk that starts at {list(origin)}, {error}") from None
    stats["bbox"] += np.tile(origin, 2)
    stats["centroid"] += np.multiply(origin, settings.spacing or 1)

    def face(axis: int, side: slice) -> LabelArray:
        return array._replace(values=array.values[(slice(None),) * axis + (side,)].copy())

    return stats, [(face(axis, np.s_[:1]), face(axis, np.s_[-1:])) for axis in range(len(origin))]


def _count_contacts(
    earlier: Sequence[Sequence[LabelArray]], later: Sequence[Sequence[LabelArray]], axis: int
) -> tuple[int, NDArray[Any], NDArray[Any]]:
    """The regions that cross the seam between two blocks, and through how many pairs of pixels."""
    before, after = earlier[axis][1], later[axis][0]
    crosses = (before.values == after.values) & (before.values != before.background)
    labels, pairs = np.unique(before.values[crosses].astype(before.dtype), return_counts=True)
    return axis, labels, pairs


def _join_rows(tables: Sequence[Stats]) -> Stats:
    """One row for each label, from its rows in all blocks."""
    order = np.argsort(np.concatenate([table["label"] for table in tables]), kind="stable")

    def column(name: str) -> NDArray[Any]:
        rows: NDArray[Any] = np.concatenate([table[name] for table in tables])[order]
        return rows

    labels, firsts, region = np.unique(column("label"), return_index=True, return_inverse=True)
    areas = np.add.reduceat(column("area"), firsts)
    shares = column("area") / areas[region]

    def average(values: NDArray[Any]) -> NDArray[Any]:
        # Differences from a region's first row keep their precision beside a large offset.
        weighted = ((values - values[firsts][region]).T * shares).T
        return np.asarray(values[firsts] + np.add.reduceat(weighted, firsts))

    starts, ends = np.hsplit(column("bbox"), 2)
    stats = {
        "label": labels,
        "area": areas,
        "bbox": np.hstack([np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)]),
        "centroid": average(column("centroid")),
    }
    if "mean" in tables[0]:
        stats["mean"] = average(column("mean"))
        # A region's variance is the mean of its parts' variances, plus the variance of their means.
        squares = column("std") ** 2 + (column("mean") - stats["mean"][region]) ** 2
        stats["std"] = np.sqrt(np.add.reduceat((squares.T * shares).T, firsts))
        stats["min"] = np.minimum.reduceat(column("min"), firsts)
        stats["max"] = np.maximum.reduceat(column("max"), firsts)
    stats["perimeter"] = np.add.reduceat(column("perimeter"), firsts)
    return stats
