"""Turns whatever a caller hands over into flat arrays that Rust can borrow."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _containers, _core
from ._options import first_label, integer, number_or_list

type ChannelAxis = int | str | None
type Labels = NDArray[np.int32]
type DataRange = float | Sequence[float] | NDArray[Any] | None

_MOST_COLOUR_CHANNELS = 4


class Picture(NamedTuple):
    samples: NDArray[Any]
    shape: tuple[int, ...]
    channels: int
    strides: tuple[int, ...]
    mask: NDArray[np.uint8] | None
    data_range: float | list[float] | None
    channel_axis: int | None
    # A batch is a picture with a first axis of this length. Its stride comes first in `strides`.
    batch_size: int | None = None
    # The xarray whose coordinates the labels take.
    xarray: Any = None


def as_numbers(name: str, value: object, kinds: str = "biuf") -> NDArray[Any]:
    """An array of real numbers, or of the given dtype kinds. It is not copied if it is one."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in kinds:
        wanted = "real numbers" if "f" in kinds else "integers"
        found = repr(value) if array.ndim == 0 else f"an array of {array.dtype}"
        raise TypeError(f"{name} must be an array of {wanted}, not {found}")
    return array


def flat(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values in C order, aligned and in native byte order."""
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("=") if dtype is None else dtype)
    return (array if array.flags.aligned else array.copy()).reshape(-1)


def pixel_values(image: Any) -> NDArray[Any]:
    """An image's values. A Pillow image gives its colours, however it stores them."""
    return as_numbers(
        "image", _containers.pillow_colors(image) if _containers.is_pillow(image) else image
    )


def find_channel_axis(shape: tuple[int, ...], channel_axis: ChannelAxis) -> int | None:
    """The axis that holds the channels. Two or three others must remain."""
    ndim = len(shape)
    if isinstance(channel_axis, str) and channel_axis == "auto":
        if ndim == 2 or (ndim == 3 and shape[-1] <= _MOST_COLOUR_CHANNELS):
            return None if ndim == 2 else 2
        if ndim == 4:
            raise ValueError(
                f"image of shape {shape} has four axes: a batch of pictures goes to "
                "fhseg.segment_batch, and one volume with channels needs channel_axis"
            )
        raise ValueError(
            f"image of shape {shape} is not a grey or color picture: name its channels with "
            "channel_axis=0 or -1, or pass channel_axis=None for a volume. "
            "A batch of pictures goes to fhseg.segment_batch."
        )
    axis = None if channel_axis is None else integer("channel_axis", channel_axis)
    if ndim - (axis is not None) not in (2, 3):
        raise ValueError(
            f"image of shape {shape} with channel_axis={axis} must have 2 or 3 spatial axes"
        )
    if axis is not None and not -ndim <= axis < ndim:
        raise ValueError(f"channel_axis={axis} is out of range for an image of shape {shape}")
    return None if axis is None else axis % ndim


def channels_last(array: Any, axis: int | None) -> Any:
    """A view of a NumPy or dask array with a last axis of channels."""
    if axis is None:
        return array[..., np.newaxis]
    others = [other for other in range(array.ndim) if other != axis % array.ndim]
    return array if axis in (-1, array.ndim - 1) else array.transpose([*others, axis % array.ndim])


def check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if mask.dtype != np.bool_:
        raise TypeError(f"mask must be boolean, not {mask.dtype}: pass mask != 0")
    if mask.shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but the image's spatial shape is {shape}")


def included_pixels(image: Any, axis: int | None, mask: Any, shape: tuple[int, ...]) -> Any:
    """Which pixels count, by `mask` and by a masked array's own. None means all."""
    if mask is not None:
        mask = mask.filled(False) if hasattr(mask, "filled") else np.asarray(mask)
        check_mask(mask, shape)
    # Asking for the attribute spares importing numpy.ma.
    if isinstance(image, np.ndarray) and np.ndim(hidden := getattr(image, "mask", False)):
        return both(mask, ~channels_last(hidden, axis).any(axis=-1))
    return mask


def both(first: Any, second: Any) -> Any:
    """The pixels that two masks include. None includes all."""
    return second if first is None else first if second is None else first & second


def _in_place(array: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The stretch of memory that an array lies in, and its strides in items."""
    size = array.itemsize
    is_regular = array.flags.aligned and not any(stride % size for stride in array.strides)
    if not (is_regular and array.dtype.isnative):
        array = flat(array).reshape(array.shape)
    strides = tuple(stride // size for stride in array.strides)
    if array.flags.c_contiguous:
        return array.reshape(-1), strides
    lowest = array[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
    span = 1 + sum((length - 1) * abs(s) for length, s in zip(array.shape, strides, strict=True))
    return np.lib.stride_tricks.as_strided(lowest, (span,), (size,), writeable=False), strides


def as_picture(
    image: ArrayLike,
    channel_axis: ChannelAxis,
    mask: ArrayLike | None = None,
    data_range: DataRange = None,
    *,
    is_batch: bool = False,
) -> Picture:
    """With `is_batch`, the first axis lists pictures, and `channel_axis` is that of one of them."""
    is_pillow = _containers.is_pillow(image)
    values, own_mask = _containers.split_transparency(image) if is_pillow else (image, None)
    array = as_numbers("image", values)
    if not is_batch:
        channel_axis = _containers.named_channel_axis(image, channel_axis)
    axis = find_channel_axis(array.shape[is_batch:], channel_axis)
    stored_axis = None if axis is None else axis + is_batch
    array = channels_last(array, stored_axis)
    shape = array.shape[is_batch:-1]
    _core.check_size(shape)
    if hasattr(image, "attrs"):
        own_mask = _containers.Nodata.of(image).leaves(array)
    data_range = None if data_range is None else number_or_list("data_range", data_range)
    if array.dtype.kind == "b":
        # Any non-zero byte is true, and Pillow writes 255.
        array = np.minimum(array.view(np.uint8), 1)
        data_range = 1.0 if data_range is None else data_range
    elif array.dtype.kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float32 if array.itemsize < 4 else np.float64)

    samples, strides = _in_place(array)
    included = both(included_pixels(image, stored_axis, mask, array.shape[:-1]), own_mask)
    return Picture(
        samples,
        shape,
        array.shape[-1],
        strides,
        None if included is None else flat(included).view(np.uint8),
        data_range,
        axis,
        len(array) if is_batch else None,
        image if _containers.has_coordinates(image) else None,
    )


def labelled_axis(labels: Any, image: Any, channel_axis: ChannelAxis) -> int | None:
    """As `find_channel_axis`, where the labels' shape tells which axes are spatial."""
    if channel_axis != "auto":
        return find_channel_axis(image.shape, channel_axis)
    if image.shape == labels.shape:
        return None
    may_be_first = image.shape[1:] == labels.shape and image.shape[-1] > _MOST_COLOUR_CHANNELS
    if image.shape[:-1] == labels.shape and not may_be_first:
        return len(labels.shape)
    raise ValueError(
        f"labels has shape {labels.shape} but image has {image.shape}: they must match, "
        "apart from a last axis of channels or one that channel_axis names"
    )


def as_result(labels: Labels, picture: Picture, start_label: int = 1) -> Labels:
    """A method's own new labels, of the picture's shape, in the form that the caller asked for."""
    if first_label(start_label) == 0:
        labels -= 1
    if picture.xarray is None:
        return labels
    wrapped = _containers.like_xarray(picture.xarray, picture.channel_axis, labels, start_label - 1)
    return cast(Labels, wrapped)
