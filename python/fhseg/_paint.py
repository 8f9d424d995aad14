"""Pictures of a segmentation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import ChannelAxis, as_labels, as_regions, flat, labelled_picture, pixel_values
from ._options import number_list


def mean_image(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[Any]:
    """Paint each region in its mean colour.

    Parameters
    ----------
    labels, image, channel_axis, threads
        As for `region_stats`.

    Returns
    -------
    painted : ndarray
        Of the image's shape and type, so integers are rounded. Masked pixels are 0.

    Examples
    --------
    >>> mean_image([[1, 1, 2]], np.uint8([[10, 20, 90]])).tolist()
    [[15, 15, 90]]
    """
    image = image if isinstance(image, np.ndarray) else pixel_values(image)
    array, picture = labelled_picture(labels, image, channel_axis)
    regions = as_regions(array, threads)
    means = regions.mean_colours(picture)
    dtype = image.dtype.newbyteorder("=")
    palette = flat(means if dtype.kind == "f" else np.rint(means), dtype)
    painted = regions.paint(palette.view(np.uint8), picture.channels * dtype.itemsize).view(dtype)
    if picture.channel_axis is None:
        return painted.reshape(array.shape)
    return np.moveaxis(painted.reshape(*array.shape, picture.channels), -1, picture.channel_axis)


def overlay(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    color: Sequence[int] = (255, 255, 0),
    channel_axis: ChannelAxis = "auto",
    data_range: float | None = None,
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Draw the regions' borders on the picture.

    Parameters
    ----------
    labels, image, channel_axis, threads
        As for `region_stats`. The first three channels are shown, or else the first as grey. In a
        volume, each slice gets its own outlines.
    color : sequence of int
        The borders' red, green and blue, from 0 to 255.
    data_range : float, optional
        As for `segment`.

    Returns
    -------
    picture : ndarray of uint8
        Of the labels' shape, with a last axis of red, green and blue.

    Examples
    --------
    >>> overlay([[1, 1, 2]], np.uint8([[10, 20, 90]])).tolist()
    [[[10, 10, 10], [255, 255, 0], [90, 90, 90]]]
    """
    levels = number_list("color", color)
    if len(levels) != 3 or not all(level in range(256) for level in levels):
        raise ValueError(f"color must be three whole numbers from 0 to 255, not {color!r}")
    array, picture = labelled_picture(labels, image, channel_axis, data_range)
    drawn = as_regions(array, threads).overlay(picture, [int(level) for level in levels])
    return drawn.reshape(*array.shape, 3)


def colorize(labels: ArrayLike, *, threads: int | None = None) -> NDArray[np.uint8]:
    """Paint each region in a colour that depends on its label alone.

    Parameters
    ----------
    labels, threads
        As for `region_stats`.

    Returns
    -------
    picture : ndarray of uint8
        Of the labels' shape, with a last axis of red, green and blue. Labels below 2**24 get
        distinct colours, and only masked pixels are black.

    Examples
    --------
    >>> colorize([[0, 1, 2]]).shape
    (1, 3, 3)
    """
    array = as_labels(labels)
    return as_regions(array, threads).colorize().reshape(*array.shape, 3)
