"""What Pillow images and xarrays say about their pixels: which count, and where the bands are.

Neither library is imported: an object of theirs is recognised by its attributes.
"""

import numbers
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

_BAND_NAMES = {
    *("band", "bands", "c", "channel", "channels", "color", "colour"),
    *("rgb", "rgba", "s", "sample", "samples", "variable", "wavelength"),
}
_NODATA_NAMES = ("_FillValue", "missing_value", "nodata", "nodatavals")


def is_pillow(image: Any) -> bool:
    return hasattr(image, "getbands")


def is_xarray(image: Any) -> bool:
    return hasattr(image, "dims") and hasattr(image, "attrs")


def has_coordinates(image: Any) -> bool:
    """Whether this is a DataArray, and not a bare Variable."""
    return hasattr(image, "coords") and is_xarray(image)


def pillow_colors(image: Any) -> Any:
    """The image with grey or RGB bands, and with alpha if a palette has transparency."""
    if image.mode in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    return image


def split_transparency(image: Any) -> tuple[Any, Any]:
    """A Pillow image's values without alpha, and which pixels can be seen. None means all."""
    image = pillow_colors(image)
    values = np.asarray(image)
    if image.getbands()[-1] in "Aa" and len(image.getbands()) > 1:
        return values[..., 0] if values.shape[-1] == 2 else values[..., :-1], values[..., -1] != 0
    if (key := image.info.get("transparency")) is None:
        return values, None
    return values, np.atleast_3d(values != np.asarray(key, values.dtype)).any(axis=-1)


def named_channel_axis(image: Any, channel_axis: Any) -> Any:
    """The axis that an xarray's names point to, or else `channel_axis` as it is."""
    if not (is_xarray(image) and isinstance(channel_axis, str)):
        return channel_axis
    if channel_axis in image.dims:
        return image.dims.index(channel_axis)
    if channel_axis != "auto" or image.ndim < 3:
        return channel_axis
    names = [str(name).lower() for name in image.dims]
    if set(names) == {"z", "y", "x"}:
        return None
    return next((axis for axis, name in enumerate(names) if name in _BAND_NAMES), channel_axis)


def missing_pixels(holds_fill: Any, fill: float | None, dtype: np.dtype[Any]) -> Any:
    """Which pixels are missing, given where each band holds the value that stands for nodata."""
    # In one band, 0 or an 8-bit value is often real, as pure red's green is. Any other is a marker,
    # and would wreck the distances from whichever band it is in.
    could_be_real = fill == 0 or dtype.itemsize == 1
    return reduce(np.logical_and if could_be_real else np.logical_or, holds_fill)


class Nodata(NamedTuple):
    """The values that stand for missing pixels."""

    fills: set[Any]
    includes_nan: bool

    @classmethod
    def of(cls, source: Any) -> Nodata:
        """What an xarray or a zarr array declares. In an xarray, NaN always means missing."""
        attributes = getattr(source, "attrs", {})
        declared = [np.ravel(attributes[n]).tolist() for n in _NODATA_NAMES if n in attributes]
        fills = {fill for each in declared for fill in each if isinstance(fill, numbers.Real)}
        nans = {fill for fill in fills if fill != fill}
        return cls(fills - nans, bool(nans) or is_xarray(source))

    def leaves(self, bands: Any) -> Any:
        """Which pixels hold data, in an array with the bands last. None means all."""
        each = np.moveaxis(bands, -1, 0)
        missing = list(np.isnan(each)) if self.includes_nan and bands.dtype.kind == "f" else []
        for fill in self.fills:
            with np.errstate(over="ignore"):
                missing.append(missing_pixels(each == fill, fill, bands.dtype))
        is_missing = reduce(np.logical_or, missing, np.False_)
        return ~is_missing if is_missing.any() else None


def like_xarray(source: Any, channel_axis: int | None, labels: Any, background: int) -> Any:
    """Labels with the coordinates of the DataArray that they were made from."""
    bands = None if channel_axis is None else source.dims[channel_axis]
    dims = [name for name in source.dims if name != bands]
    coordinates = {name: c for name, c in source.coords.items() if bands not in c.dims}
    result = type(source)(
        labels,
        coordinates,
        ["scale"] * (labels.ndim - len(dims)) + dims,
        name="labels",
        attrs={"_FillValue": background},
    )
    # These say where a raster lies. The other attributes describe values that labels do not have.
    for name in ("grid_mapping", "crs", "transform"):
        for ours, theirs in (result.attrs, source.attrs), (result.encoding, source.encoding):
            if name in theirs:
                ours[name] = theirs[name]
    return result
