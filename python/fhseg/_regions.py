"""Measures, cleans and merges the regions of any label array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import ChannelAxis, DataRange, Labels, Picture
from ._labelled import label_array, labelled
from ._options import number_list, optional_count

type Stats = dict[str, NDArray[Any]]


def region_stats(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    spacing: Sequence[float] | None = None,
    columns: bool = False,
    background: int | None = 0,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Stats:
    """Measure each region's size, place and colour.

    Parameters
    ----------
    labels : array_like of int
        The labels of a picture, a volume, or a list such as a mesh's vertices, in any non-negative
        numbering. An xarray's nodata and a masked array's masked pixels are background.
    image : array_like, optional
        Values to measure, of the labels' shape, with or without channels. Its nodata and masked
        pixels are background too.
    spacing : sequence of float, optional
        A pixel's length along each axis. It puts ``area``, ``perimeter`` and ``centroid`` in
        physical units, while ``bbox`` stays in pixels.
    columns : bool
        Split each 2-D entry into 1-D ones named ``"bbox-0"``, ``"bbox-1"`` and so on, which is the
        form that ``pandas.DataFrame`` takes.
    background : int or None
        The label of the pixels that belong to no region. Use -1 for labels that were made with
        ``start_label=0``. With None, 0 is a region like any other, as in the drop-ins' labels.
    channel_axis : int, str, None or "auto"
        The image's channel axis. ``"auto"`` takes a last axis that the labels lack, or an xarray's
        band dimension.
    threads : int, optional
        The default is every core that the process may use.

    Returns
    -------
    stats : dict of ndarray
        A row per region, in label order: ``label``, ``area``, ``bbox`` (the lowest coordinates,
        then one more than the highest), ``centroid`` and ``perimeter``. The perimeter is the length
        of the region's outline along the sides of its pixels, with holes and the picture's edge. In
        a volume it is the surface area, and 1-D labels have none. With an image, there are also
        ``mean``, ``std``, ``min`` and ``max`` in its own units, with a column per channel if it has
        channels.

    Examples
    --------
    >>> stats = region_stats([[1, 1, 7]], [[10, 20, 90]])
    >>> stats["label"].tolist(), stats["area"].tolist(), stats["mean"].tolist()
    ([1, 7], [2, 1], [15.0, 90.0])
    >>> region_stats([[1, 1, 7]], spacing=(10, 1))["perimeter"].tolist()
    [24.0, 22.0]
    """
    if image is None:
        array = label_array(labels, background, least_ndim=1)
        regions, picture = array.regions(threads), None
    else:
        given = labelled(
            labels,
            image,
            channel_axis=channel_axis,
            background=background,
            threads=threads,
            least_ndim=1,
        )
        array, regions, picture = given.labels, given.regions, given.picture
    ndim = array.values.ndim
    stats = measure(regions, picture, ndim, array.dtype, checked_spacing(spacing, ndim))
    return as_columns(stats) if columns else stats


def checked_spacing(spacing: Sequence[float] | None, ndim: int) -> list[float] | None:
    steps = None if spacing is None else number_list("spacing", spacing)
    if steps is not None and len(steps) != ndim:
        raise ValueError(f"spacing {steps} must have an entry for each of the labels' {ndim} axes")
    return steps


def measure(
    regions: _core.Regions,
    picture: Picture | None,
    ndim: int,
    dtype: np.dtype[Any],
    spacing: list[float] | None,
) -> Stats:
    """`region_stats` on checked arguments. `ndim` and `dtype` are the labels'."""
    sizes = regions.measure([1.0, *spacing] if spacing and ndim == 1 else spacing)

    def per_axis(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(-1, 3)[:, -ndim:]

    stats: Stats = {
        "label": regions.labels().astype(dtype),
        "area": sizes["pixels"] if spacing is None else sizes["area"],
        "bbox": np.hstack([per_axis(sizes["start"]), per_axis(sizes["end"])]),
        "centroid": per_axis(sizes["centroid"]).copy(),
    }
    if picture is not None:
        shape = (-1,) if picture.channel_axis is None else (-1, picture.channels)
        stats |= {name: v.reshape(shape) for name, v in regions.intensities(picture).items()}
    if ndim > 1:
        stats["perimeter"] = sizes["perimeter"]
    return stats


def as_columns(stats: Stats) -> Stats:
    table = {}
    for name, values in stats.items():
        if values.ndim == 1:
            table[name] = values
        else:
            table.update({f"{name}-{index}": column for index, column in enumerate(values.T)})
    return table


def adjacency(
    labels: ArrayLike, *, background: int | None = 0, threads: int | None = None
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Find the pairs of regions that share a pixel side or a voxel face.

    Parameters
    ----------
    labels : array_like of int
        A picture's or a volume's labels.
    background, threads
        As for `region_stats`.

    Returns
    -------
    pairs : ndarray of shape (m, 2)
        The two labels, the smaller first. Rows are sorted.
    border_lengths : ndarray of shape (m,)
        How many sides or faces each pair shares.

    Examples
    --------
    >>> pairs, lengths = adjacency([[1, 1, 2], [3, 3, 2]])
    >>> pairs.tolist(), lengths.tolist()
    ([[1, 2], [1, 3], [2, 3]], [1, 2, 1])
    """
    array = label_array(labels, background)
    borders = array.regions(threads).adjacency()
    return borders["labels"].reshape(-1, 2).astype(array.dtype), borders["lengths"]


def remove_slivers(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    background: int | None = 0,
    channel_axis: ChannelAxis = "auto",
    data_range: DataRange = None,
    threads: int | None = None,
) -> Labels:
    """Dissolve the thin regions that smoothing leaves along edges.

    A region that is at most two pixels wide, and whose colour lies between two neighbours', joins
    the nearer of them in colour. A thin line of a colour of its own stays.

    Parameters
    ----------
    labels : array_like of int
        A picture's or a volume's labels.
    image, background, channel_axis, threads
        As for `region_stats`.
    data_range : float or sequence of float, optional
        As for `segment`.

    Returns
    -------
    labels : ndarray of int32
        From 1, with 0 on the background. With ``background=-1`` they count from 0, and the
        background stays -1.

    Examples
    --------
    >>> remove_slivers([[1, 1, 1, 2, 3, 3, 3]], np.uint8([[0, 0, 0, 60, 200, 200, 200]])).tolist()
    [[1, 1, 1, 1, 2, 2, 2]]
    """
    given = labelled(
        labels,
        image,
        channel_axis=channel_axis,
        data_range=data_range,
        background=background,
        threads=threads,
    )
    return given.result(given.regions.remove_slivers(given.picture))


def merge_regions(
    labels: ArrayLike,
    image: ArrayLike,
    n_regions: int | None = None,
    *,
    background: int | None = 0,
    channel_axis: ChannelAxis = "auto",
    data_range: DataRange = None,
    threads: int | None = None,
) -> Labels:
    """Merge neighbouring regions, the most alike first, as Wang and Qin do.

    Parameters
    ----------
    labels, image, background, channel_axis, data_range, threads
        As for `remove_slivers`.
    n_regions : int, optional
        How many regions to keep. Fewer remain only if there were fewer, and more only if the
        background keeps them apart. The default stops where one more region would explain less than
        1% of the colour variance.

    Returns
    -------
    labels : ndarray of int32
        Numbered as by `remove_slivers`.

    Examples
    --------
    >>> merge_regions([[1, 2, 3]], np.uint8([[10, 20, 200]]), n_regions=2).tolist()
    [[1, 1, 2]]
    """
    given = labelled(
        labels,
        image,
        channel_axis=channel_axis,
        data_range=data_range,
        background=background,
        threads=threads,
    )
    return given.result(given.regions.merge(given.picture, optional_count("n_regions", n_regions)))
