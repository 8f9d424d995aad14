"""Reduces the values on each region to one row."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _containers, _core
from ._arrays import ChannelAxis, Picture, as_picture
from ._labelled import aligned, label_array, list_picture

type Reduce = Literal["mean", "sum", "min", "max", "median", "mode"]

# Beyond this, float64 cannot tell neighbouring integers apart.
_LARGEST_EXACT = 2**53


def pool(
    labels: ArrayLike,
    values: ArrayLike,
    reduce: Reduce = "mean",
    *,
    background: int | None = 0,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[Any]:
    """Reduce the values on each region, channel by channel.

    Parameters
    ----------
    labels, background, threads
        As for `region_stats`.
    values : array_like
        Of the labels' shape, with or without channels. They may also lie on a coarser grid that
        covers the same ground, as a network's feature map does. Each pixel then takes the value of
        the cell that holds its centre. Masked values and nodata are left out.
    reduce : {"mean", "sum", "min", "max", "median", "mode"}
        The mode is the most frequent value, and the smallest among equally frequent ones.
    channel_axis : int, str, None or "auto"
        The values' channel axis. ``"auto"`` takes a last axis that the labels lack.

    Returns
    -------
    pooled : ndarray
        A row per region, in label order, with a column per channel if there are channels. Minima,
        maxima and modes have the values' type, and the others are float64. If a region has only
        masked values, its row is NaN and the result is float64.

    Examples
    --------
    >>> pool([[1, 1, 1, 2]], [[3, 3, 6, 9]]).tolist()
    [4.0, 9.0]
    >>> pool([[1, 1, 1, 2]], [[3, 9]], "mode").tolist()
    [3, 9]
    """
    array = label_array(labels, background, least_ndim=1)
    source, channel_axis = aligned(values, labels, channel_axis)
    if array.values.ndim == 1:
        picture = list_picture("values", source, channel_axis)
        if picture.shape[1:] != array.values.shape:
            raise ValueError(f"labels has shape {array.values.shape} but values has {source.shape}")
    else:
        if channel_axis == "auto" and not _containers.is_pillow(source):
            channel_axis = _channel_axis(array.values.shape, source.shape)
        picture = as_picture(source, channel_axis)
    regions, dtype = array.regions(threads), getattr(source, "dtype", None)
    dtype = dtype if isinstance(dtype, np.dtype) else picture.samples.dtype
    if reduce not in ("mean", "sum"):
        picture = _narrowed(picture)
    if reduce in ("min", "max", "mode"):
        table = picked(regions, picture, reduce)
        # The kernels may have seen another type, such as bytes for booleans.
        if table.dtype == picture.samples.dtype:
            table = table.astype(dtype.type, copy=False)
    else:
        table = regions.pool(picture, str(reduce))
    return table if picture.channel_axis is None else table.reshape(-1, picture.channels)


def _channel_axis(labels: tuple[int, ...], values: tuple[int, ...]) -> int | None:
    if len(values) == len(labels):
        return None

    def distortion(cells: tuple[int, ...]) -> float:
        """How far the cells are from square, if they could cover the labels at all."""
        if len(cells) != len(labels) or not all(
            0 < c <= n for c, n in zip(cells, labels, strict=True)
        ):
            return math.inf
        sides = [pixels / count for count, pixels in zip(cells, labels, strict=True)]
        return max(sides) / min(sides)

    # A feature map with its channels first must not pass for a grid of oddly shaped cells.
    if len(values) != len(labels) + 1 or distortion(values[1:]) < distortion(values[:-1]):
        raise ValueError(
            f"values of shape {values} does not suit labels of shape {labels} with its channels "
            "last: drop a batch axis, and name the channels with channel_axis=0 or -1"
        )
    return len(labels)


def _narrowed(picture: Picture) -> Picture:
    """Classes often come as wide integers, and bytes are quicker to read and to count."""
    samples = picture.samples
    is_wide = samples.dtype.kind != "f" and samples.itemsize > 2
    if is_wide and 0 <= np.bitwise_or.reduce(samples) <= 255:
        return picture._replace(samples=samples.astype(np.uint8))
    return picture


def has_huge_integers(picture: Picture) -> bool:
    """Whether the kernels, which compute in float64, would round any value."""
    samples = picture.samples
    if samples.dtype.kind == "f" or samples.itemsize < 8:
        return False
    return max(int(samples.max(initial=0)), -int(samples.min(initial=0))) > _LARGEST_EXACT


def picked(regions: _core.Regions, picture: Picture, reduce: str) -> NDArray[Any]:
    """A reduction that picks one of each region's values, as exactly that value."""
    dtype, distinct = picture.samples.dtype, None
    if has_huge_integers(picture):
        # Ranks are small, and have the values' order.
        distinct, ranks = np.unique(picture.samples, return_inverse=True)
        picture = picture._replace(samples=ranks)
    table = regions.pool(picture, reduce)
    is_missing = np.isnan(table) if picture.mask is not None else np.False_
    if distinct is not None:
        table = distinct[np.nan_to_num(table).astype(np.intp)]
    if is_missing.any():
        return np.where(is_missing, np.nan, table)
    return table.astype(dtype, copy=False)
