"""Boxes that may hold objects."""

import numbers
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import ChannelAxis, DataRange, as_picture
from ._options import integer, optional_count, thread_count

type Mode = Literal["single", "fast", "quality", "tree"]


def selective_search(
    image: ArrayLike,
    mode: Mode = "fast",
    *,
    max_boxes: int | None = None,
    seed: int = 0,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    data_range: DataRange = None,
    threads: int | None = None,
) -> NDArray[np.int32]:
    """Propose boxes that may hold objects, by the method of Uijlings and others (2013).

    Parameters
    ----------
    image : array_like
        A 2-D picture. Three channels are red, green and blue. Any other number are compared as
        they are, in place of the paper's colour spaces.
    mode : {"fast", "single", "quality", "tree"}
        The first three try more or fewer colour spaces, scales and ways of merging, as OpenCV's
        modes of these names do. ``"quality"`` finds the most objects, among the most boxes.
        ``"tree"`` proposes the regions of `merge_tree` instead, whose cost was fitted to
        photographs. On those, it finds the most objects among the first hundred boxes.
    max_boxes : int, optional
        Keep only this many of the best boxes.
    seed : int
        Fixes the random part of the ranking. It changes the order of the boxes, and nothing else.
        ``"tree"`` has no random part.
    mask, channel_axis, data_range, threads
        As for `segment`. Boxes are drawn around unmasked pixels only.

    Returns
    -------
    boxes : ndarray of int32, of shape (n, 4)
        Each row is x, y, width and height, so its pixels are ``image[y:y + height, x:x + width]``.
        The likeliest boxes come first, and none comes twice.

    Examples
    --------
    >>> image = np.zeros((60, 80), np.uint8)
    >>> image[10:30, 40:70] = 20
    >>> [0, 0, 80, 60] in selective_search(image).tolist()
    True
    """
    # Going through a float would round a large seed.
    whole_seed = int(seed) if isinstance(seed, numbers.Integral) else integer("seed", seed)
    if not 0 <= whole_seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed!r}")
    boxes = _core.selective_search(
        as_picture(image, channel_axis, mask, data_range),
        str(mode),
        optional_count("max_boxes", max_boxes),
        whole_seed,
        thread_count(threads),
    )
    return boxes.reshape(-1, 4)
