"""Turns a caller's labels, and the image that they lie on, into what the region kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _containers, _core
from ._arrays import (
    ChannelAxis,
    DataRange,
    Labels,
    Picture,
    as_numbers,
    as_picture,
    as_result,
    both,
    channels_last,
    find_channel_axis,
    flat,
    labelled_axis,
)
from ._options import integer, thread_count


class LabelArray(NamedTuple):
    """Labels in which every pixel that belongs to no region has the label `background`."""

    values: NDArray[Any]
    background: int | None
    # The type that the caller's labels had.
    dtype: np.dtype[Any]

    def hiding(self, included: NDArray[Any] | None) -> LabelArray:
        """The same labels, with background wherever `included` is false."""
        if included is None:
            return self
        values, background = self.values, self.background
        if background is None or not _holds(values.dtype, background):
            # No region has a negative label. Only the widest unsigned type has no room for one.
            values = values if values.itemsize == 8 else values.astype(np.int64)
            limits = np.iinfo(values.dtype)
            background = limits.min or limits.max
        hidden = np.where(included.reshape(values.shape), values, background)
        return LabelArray(hidden, background, self.dtype)

    def regions(self, threads: int | None) -> _core.Regions:
        shape = self.values.shape
        axes = (1, *shape) if len(shape) == 1 else shape
        _core.check_size(axes)
        return _core.Regions(flat(self.values), axes, thread_count(threads), self.background)


class Labelled(NamedTuple):
    """Regions, and a picture of their shape whose masked pixels are their background."""

    regions: _core.Regions
    picture: Picture
    labels: LabelArray
    start_label: int
    # The labels' own xarray, if they came as one.
    xarray: Any

    def result(self, new_labels: Labels) -> Labels:
        """A kernel's flat labels, numbered and wrapped as the caller's were."""
        picture = self.picture
        if self.xarray is not None:
            picture = picture._replace(xarray=self.xarray, channel_axis=None)
        return as_result(new_labels.reshape(picture.shape), picture, self.start_label)


def _holds(dtype: np.dtype[Any], value: int) -> bool:
    return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)


def background_label(background: object) -> int | None:
    if background is None or isinstance(background, int | np.integer):
        # Going through a float, as `integer` does, would round a large label.
        return None if background is None else int(background)
    return integer("background", background)


def without_band(labels: Any) -> Any:
    """An xarray of labels that was read from a raster file has an axis of one band."""
    axis = _containers.named_channel_axis(labels, "auto")
    if isinstance(axis, int) and labels.shape[axis] == 1:
        return labels.isel({labels.dims[axis]: 0}, drop=True)
    return labels


class LabelCoding(NamedTuple):
    """What it takes to read a caller's labels, or any block of them."""

    background: int | None
    nodata: _containers.Nodata
    # xarray turns a file's integers into floats, so that nodata can be NaN. This is their type.
    stored: np.dtype[Any] | None

    @classmethod
    def of(cls, labels: Any, background: object) -> LabelCoding:
        label, nodata = background_label(background), _containers.Nodata.of(labels)
        stored = np.dtype(getattr(labels, "encoding", {}).get("dtype", float))
        is_converted = stored.kind in "iu" and labels.dtype.kind == "f"
        nodata = nodata._replace(fills=nodata.fills - {label})
        return cls(label, nodata, stored if is_converted else None)

    def read(self, labels: Any) -> LabelArray:
        """A masked array's masked pixels and an xarray's nodata become background."""
        values = as_numbers("labels", labels, "biu" if self.stored is None else "f")
        included = self.nodata.leaves(values[..., np.newaxis])
        if self.stored is not None:
            values = np.nan_to_num(values).astype(self.stored)
        elif values.dtype.kind == "b":
            values = values.astype(np.uint8)
        if isinstance(labels, np.ndarray) and np.ndim(hidden := getattr(labels, "mask", False)):
            included = both(included, np.logical_not(hidden))
        return LabelArray(values, self.background, np.dtype(values.dtype.type)).hiding(included)


def label_array(labels: ArrayLike, background: object, least_ndim: int = 2) -> LabelArray:
    labels = without_band(labels)
    array = LabelCoding.of(labels, background).read(labels)
    if not least_ndim <= array.values.ndim <= 3:
        kinds = "1-D, 2-D or 3-D" if least_ndim == 1 else "2-D or 3-D"
        raise ValueError(f"labels must be a {kinds} array, not one of shape {array.values.shape}")
    return array


def aligned(image: Any, labels: Any, channel_axis: ChannelAxis) -> tuple[Any, ChannelAxis]:
    """The image as something with a shape, and the channel axis that names point to, if any do.

    Between two xarrays, dimensions are matched by name.
    """
    if not (hasattr(image, "shape") or _containers.is_pillow(image)):
        image = as_numbers("image", image)
    if _containers.is_xarray(image) and _containers.is_xarray(labels):
        spatial = without_band(labels).dims
        others = [name for name in image.dims if name not in spatial]
        if len(others) <= 1 and image.ndim == len(spatial) + len(others):
            ordered = iter(spatial)
            image = image.transpose(*(d if d in others else next(ordered) for d in image.dims))
            if channel_axis == "auto":
                channel_axis = image.dims.index(others[0]) if others else None
    return image, _containers.named_channel_axis(image, channel_axis)


def list_picture(name: str, values: Any, channel_axis: ChannelAxis) -> Picture:
    """The values that go with 1-D labels, as a picture of one row."""
    array = values if isinstance(values, np.ndarray) else as_numbers(name, values)
    if array.ndim not in (1, 2):
        raise ValueError(f"with 1-D labels, {name} must be 1-D or 2-D, not of shape {array.shape}")
    if channel_axis == "auto":
        channel_axis = None if array.ndim == 1 else 1
    if channel_axis is None:
        axis = None
    else:
        axis = integer("channel_axis", channel_axis)
        axis += axis >= 0
    return masked_picture(array[np.newaxis], axis, _containers.Nodata.of(values))


def masked_picture(array: NDArray[Any], axis: int | None, nodata: _containers.Nodata) -> Picture:
    """An array that was taken out of an xarray or a zarr array, whose nodata still holds."""
    axis = find_channel_axis(array.shape, axis)
    return as_picture(array, axis, nodata.leaves(np.asarray(channels_last(array, axis))))


def labelled(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    channel_axis: ChannelAxis = "auto",
    data_range: DataRange = None,
    mask: ArrayLike | None = None,
    background: int | None = 0,
    threads: int | None = None,
    least_ndim: int = 2,
) -> Labelled:
    array = label_array(labels, background, least_ndim)
    shape = array.values.shape
    image, channel_axis = aligned(image, labels, channel_axis)
    if len(shape) == 1:
        picture = list_picture("image", image, channel_axis)
    else:
        if not _containers.is_pillow(image):
            channel_axis = labelled_axis(array.values, image, channel_axis)
        picture = as_picture(image, channel_axis, mask, data_range)
    if picture.shape != ((1, *shape) if len(shape) == 1 else shape):
        found = picture.shape[len(shape) == 1 :]
        raise ValueError(f"labels has shape {shape} but image has {found}")
    array = array.hiding(picture.mask)
    return Labelled(
        array.regions(threads),
        picture._replace(mask=None),
        array,
        0 if background == -1 else 1,
        without_band(labels) if hasattr(labels, "coords") else None,
    )
