"""Merge trees, whole objects and superpixels."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import ChannelAxis, DataRange, Labels, Picture, as_picture, as_result
from ._labelled import labelled
from ._options import Scales, count, number, number_list, optional_count, thread_count

type Cost = Literal["auto", "fitted", "ward"]
type Counts = int | Sequence[int] | NDArray[Any]


class _Options(NamedTuple):
    cost: str
    spacing: list[float] | None
    threads: int | None


def _options(cost: object, spacing: object, threads: object) -> _Options:
    steps = None if spacing is None else number_list("spacing", spacing)
    return _Options(str(cost), steps, thread_count(threads))


class MergeTree:
    """Fine regions, and the order in which they merge into ever larger ones.

    `merge_tree` makes it. Each merge has a level from 0 to 1, which never falls from one merge to
    the next. Parts that a mask keeps apart never merge.
    """

    def __init__(self, tree: _core.MergeTree, picture: Picture, start_label: int) -> None:
        self._tree = tree
        self._start_label = start_label
        # A tree needs the picture's form, but should not keep its pixels alive.
        self._picture = picture._replace(samples=np.empty(0), mask=None)

    def __repr__(self) -> str:
        return f"<MergeTree of {self._tree.leaf_count()} leaves, shape {self._picture.shape}>"

    def cut(self, n_regions: Counts | None = None, *, level: Scales | None = None) -> Labels:
        """Label the regions at one height of the tree. Each lies within one of any higher cut.

        Parameters
        ----------
        n_regions : int or sequence of int, optional
            The number of regions. One that the tree lacks gives the nearest that it has.
        level : float or sequence of float, optional
            Makes all merges up to this level. With neither argument it is 0.5, which gives whole
            objects.

        Returns
        -------
        labels : ndarray of int32
            A sequence adds a first axis.
        """
        if n_regions is not None and level is not None:
            raise ValueError(f"give n_regions or level, not both: {n_regions!r} and {level!r}")
        if n_regions is not None:
            return self._cuts(
                n_regions, lambda value: self._tree.cut(n_regions=count("n_regions", value, 1))
            )
        if level is not None:
            return self._cuts(level, lambda value: self._tree.cut(level=number("level", value)))
        return self._cuts(None, lambda _: self._tree.cut())

    def _cuts(self, heights: Any, cut: Callable[[object], Labels]) -> Labels:
        shape = self._picture.shape
        if np.ndim(heights) == 0:
            labels = cut(heights).reshape(shape)
        else:
            labels = np.empty((len(heights), *shape), np.int32)
            for layer, height in zip(labels, heights, strict=True):
                layer[...] = cut(height).reshape(shape)
        return as_result(labels, self._picture, self._start_label)

    @cached_property
    def leaves(self) -> Labels:
        """The labels of the finest regions."""
        return self.cut(level=0)

    @cached_property
    def linkage(self) -> NDArray[np.float64]:
        """The merges as a matrix for `scipy.cluster.hierarchy`, with levels as distances.

        Observation 0 is the first label of `leaves`, and so on. SciPy wants a single root, so
        parts that a mask keeps apart are joined last, at level 1.
        """
        return self._tree.linkage().reshape(-1, 4)

    def contours(self) -> NDArray[np.float32]:
        """Draw each border with the level at which it vanishes.

        Returns
        -------
        contours : ndarray of float32
            For each pixel, the highest level of its borders with the next pixel along each axis,
            or 0. So ``contours > level`` marks the borders of ``cut(level=level)``.
        """
        return self._tree.contours().reshape(self._picture.shape)


def merge_tree(
    image: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    cost: Cost = "auto",
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    data_range: DataRange = None,
    background: int | None = 0,
    threads: int | None = None,
) -> MergeTree:
    """Merge fine regions until one is left, and keep every step, to be cut at any height.

    Parameters
    ----------
    image : array_like
        A picture with any number of bands, or a volume.
    labels : array_like of int, optional
        Your own finest regions. By default they are found.
    cost : {"auto", "fitted", "ward"}
        What decides which neighbours merge first. "fitted" is how likely people are to keep them
        apart, by numbers fitted on the photographs of the Berkeley Segmentation Data Set. "ward"
        is the variance that the merge adds, weighted by the contrast along the border, and has no
        fitted numbers. "auto" means "fitted" for a grey or RGB picture, and otherwise "ward".
    background : int or None
        The label in `labels` that is no region, as for `merge_regions`.
    mask, channel_axis, spacing, data_range, threads
        As for `segment`.

    Returns
    -------
    tree : MergeTree

    Examples
    --------
    >>> tree = merge_tree([[0.0, 0.1, 0.9, 1.0]], [[1, 2, 3, 4]], cost="ward")
    >>> tree.cut([2, 1]).tolist()
    [[[1, 1, 2, 2]], [[1, 1, 1, 1]]]
    """
    options = _options(cost, spacing, threads)
    if labels is None:
        picture = as_picture(image, channel_axis, mask, data_range)
        return MergeTree(_core.MergeTree(picture, None, options), picture, 1)
    given = labelled(
        labels,
        image,
        channel_axis=channel_axis,
        data_range=data_range,
        mask=mask,
        background=background,
        threads=threads,
    )
    tree = _core.MergeTree(given.picture, given.regions, options)
    if given.xarray is None:
        return MergeTree(tree, given.picture, given.start_label)
    form = given.picture._replace(xarray=given.xarray, channel_axis=None)
    return MergeTree(tree, form, given.start_label)


def segment_objects(
    image: ArrayLike,
    n_regions: int | None = None,
    *,
    cost: Cost = "auto",
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    data_range: DataRange = None,
    start_label: int = 1,
    threads: int | None = None,
) -> Labels:
    """Segment an image into whole objects. This is ``merge_tree(image).cut(n_regions)``.

    Parameters
    ----------
    image : array_like
        A picture with any number of bands, or a volume.
    n_regions : int, optional
        The number of regions, or the nearest that the tree has. By default the image decides.
    cost : {"auto", "fitted", "ward"}
        As for `merge_tree`.
    mask, channel_axis, spacing, data_range, start_label, threads
        As for `segment`.

    Returns
    -------
    labels : ndarray of int32

    Examples
    --------
    >>> image = np.zeros((60, 90), np.uint8)
    >>> image[15:45, 30:60] = 200
    >>> segment_objects(image)[30, ::30].tolist()
    [1, 2, 1]
    """
    n_regions = optional_count("n_regions", n_regions, least=1)
    picture = as_picture(image, channel_axis, mask, data_range)
    tree = _core.MergeTree(picture, None, _options(cost, spacing, threads))
    return as_result(tree.cut(n_regions=n_regions).reshape(picture.shape), picture, start_label)


def superpixels(
    image: ArrayLike,
    n_regions: int = 200,
    *,
    cost: Cost = "auto",
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    data_range: DataRange = None,
    start_label: int = 1,
    threads: int | None = None,
) -> Labels:
    """Segment an image into a set number of regions of similar size, each connected by sides.

    Parameters
    ----------
    image : array_like
        A picture with any number of bands, or a volume.
    n_regions : int
        The number of regions. There are fewer only if there are fewer pixels, and more only if a
        mask leaves more separate parts.
    cost : {"auto", "fitted", "ward"}
        As for `merge_tree`. Superpixels below 200 pixels, and more than 5000 of them, always
        merge by "ward", which is quicker.
    mask, channel_axis, spacing, data_range, start_label, threads
        As for `segment`.

    Returns
    -------
    labels : ndarray of int32

    Examples
    --------
    >>> int(superpixels(np.zeros((60, 90)), 12).max())
    12
    """
    n_regions = count("n_regions", n_regions, least=1)
    picture = as_picture(image, channel_axis, mask, data_range)
    labels = _core.superpixels(picture, n_regions, _options(cost, spacing, threads))
    return as_result(labels.reshape(picture.shape), picture, start_label)
