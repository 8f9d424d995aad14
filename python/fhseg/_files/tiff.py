"""What a TIFF's tags say beyond its pixels, and reading a large one by windows."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from .._arrays import channels_last
from .raster import Raster, Tags, both, split_mask

GDAL_NODATA = 42113
# Pixel scale, tie points, transformation, the three GeoKey tags, and rational polynomials.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_ORIENTATION = 274


@dataclass(frozen=True)
class Layout:
    # The pages that are frames, rather than thumbnails, overviews or masks, and their pixel counts.
    pages: list[int]
    sizes: list[int]
    # GDAL's internal mask.
    mask_page: int | None
    # Whether the samples are the values as displayed.
    is_plain: bool
    alpha: int | None
    orientation: int
    nodata: float | None
    georeferencing: Tags


def layout(path: Path) -> Layout:
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        if not pages:
            raise ValueError("is damaged or cut short")
        frames = [i for i, page in enumerate(pages) if not (page.is_reduced or page.is_mask)] or [0]
        masks = (i for i, page in enumerate(pages) if page.is_mask and not page.is_reduced)
        page = pages[frames[0]]
        is_rgb = page.photometric == 2 or (page.photometric == 6 and page.compression == 7)
        is_plain = (is_rgb or page.photometric == 1) and page.bitspersample >= 8
        first_extra = page.samplesperpixel - len(page.extrasamples)
        alphas = (i for i, kind in enumerate(page.extrasamples, first_extra) if kind in (1, 2))
        nodata = page.tags.valueof(GDAL_NODATA)
        geo = [tag for tag in page.tags.values() if tag.code in _GEO_TAGS]
        return Layout(
            frames,
            [math.prod(pages[frame].shaped[1:4]) for frame in frames],
            next(masks, None) if len(frames) == 1 else None,
            is_plain,
            # Converting other colour spaces leaves alpha last.
            next((alpha if is_plain else -1 for alpha in alphas), None),
            # GIS tools ignore the orientation, so applying it would move the labels off the map.
            1 if geo else int(page.tags.valueof(_ORIENTATION, 1)),
            None if nodata is None else float(nodata),
            tuple((tag.code, int(tag.dtype), tag.count, tag.value, True) for tag in geo),
        )


def read_page(path: Path, index: int, window: tuple[slice, slice] | None = None) -> NDArray[Any]:
    """A page's samples, or a window of rows and columns, with a last axis of channels."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[index].aspage()
        if window is None:
            samples: Any = page.asarray()
        else:
            import zarr

            slices = {"Y": window[0], "X": window[1], "S": slice(None)}
            with page.aszarr() as store:
                samples = zarr.open_array(store, mode="r")[tuple(slices[a] for a in page.axes)]
        return np.asarray(
            channels_last(samples, page.axes.index("S") if "S" in page.axes else None)
        )


class Windows:
    """A TIFF as an array that dask can wrap. It holds no open file, so it can go to a worker."""

    ndim = 3

    def __init__(self, path: Path, tags: Layout, page: tifffile.TiffPage) -> None:
        self.path, self.tags, self.dtype = path.absolute(), tags, page.dtype
        channels = page.samplesperpixel - (tags.alpha is not None)
        self.shape = (page.imagelength, page.imagewidth, channels)
        self.chunks = (page.tilelength, page.tilewidth, channels)

    def __getitem__(self, window: tuple[slice, slice, slice]) -> Any:
        pixels = read_page(self.path, self.tags.pages[0], window[:2])
        pixels, mask = split_mask(pixels, self.tags.alpha, self.tags.nodata)
        if self.tags.mask_page is not None:
            mask = both(mask, read_page(self.path, self.tags.mask_page, window[:2])[..., 0] != 0)
        if mask is not None:
            pixels = np.ma.array(pixels, mask=np.broadcast_to(~mask[..., np.newaxis], pixels.shape))
        return pixels[..., window[2]]


def open_tiled(path: Path) -> Raster | None:
    """A lazy raster, if the file is a tiled TIFF of one frame whose samples are as displayed."""
    tags = layout(path)
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[tags.pages[0]].aspage()
        is_one_picture = len(tags.pages) == 1 and "Z" not in page.axes
        if not (page.is_tiled and is_one_picture and tags.is_plain and tags.orientation == 1):
            return None
        return Raster(Windows(path, tags, page), None, tags.georeferencing)
