"""What a TIFF's tags say beyond its pixels, and reading a large one by windows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .raster import Raster, Tags, both, split_mask

GDAL_NODATA = 42113
# Pixel scale, tie points, transformation, the three GeoKey tags, and rational polynomials.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_ORIENTATION = 274


@dataclass(frozen=True)
class Layout:
    # The pages that are neither thumbnails, overviews nor masks.
    frames: list[int]
    # GDAL's internal mask.
    mask_page: int | None
    alpha: int | None
    nodata: float | None
    georeferencing: Tags


def layout(path: Path) -> Layout:
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        frames = [index for index, page in enumerate(pages) if not page.is_reduced | page.is_mask]
        masks = (i for i, page in enumerate(pages) if page.is_mask and not page.is_reduced)
        page = pages[frames[0] if frames else 0]
        first_extra = page.samplesperpixel - len(page.extrasamples)
        alphas = (i for i, kind in enumerate(page.extrasamples, first_extra) if kind in (1, 2))
        nodata = page.tags.valueof(GDAL_NODATA)
        geo = [tag for tag in page.tags.values() if tag.code in _GEO_TAGS]
        return Layout(
            frames or [0],
            next(masks, None),
            next(alphas, None),
            None if nodata is None else float(nodata),
            tuple((tag.code, int(tag.dtype), tag.count, tag.value, True) for tag in geo),
        )


class Windows:
    """A TIFF as an array that dask can wrap. It holds no open file, so it can go to a worker."""

    ndim = 3

    def __init__(self, path: Path, tags: Layout, page: tifffile.TiffPage) -> None:
        self.path, self.tags, self.axes, self.dtype = path.absolute(), tags, page.axes, page.dtype
        channels = page.samplesperpixel - (tags.alpha is not None)
        self.shape = (page.imagelength, page.imagewidth, channels)
        self.chunks = (page.tilelength, page.tilewidth, channels)

    def __getitem__(self, window: tuple[slice, slice, slice]) -> Any:
        rows, columns, channels = window
        slices = {"Y": rows, "X": columns, "S": slice(None)}
        pixels = self._read(self.tags.frames[0], tuple(slices[axis] for axis in self.axes))
        pixels = np.moveaxis(pixels, 0, -1) if self.axes == "SYX" else np.atleast_3d(pixels)
        pixels, mask = split_mask(pixels, self.tags.alpha, self.tags.nodata)
        if self.tags.mask_page is not None:
            mask = both(mask, self._read(self.tags.mask_page, (rows, columns)) != 0)
        if mask is not None:
            pixels = np.ma.array(pixels, mask=np.broadcast_to(~mask[..., np.newaxis], pixels.shape))
        return pixels[..., channels]

    def _read(self, page: int, selection: tuple[slice, ...]) -> Any:
        return tifffile.imread(self.path, key=page, level=0, selection=selection)


def open_tiled(path: Path) -> Raster | None:
    """A lazy raster, if the file is a tiled TIFF of one frame whose samples are as displayed."""
    try:
        tags = layout(path)
    except tifffile.TiffFileError:
        return None
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[tags.frames[0]].aspage()
        is_rgb = page.photometric == 2 or (page.photometric == 6 and page.compression == 7)
        is_upright = bool(tags.georeferencing) or page.tags.valueof(_ORIENTATION, 1) == 1
        is_plain = (is_rgb or page.photometric == 1) and is_upright and "Z" not in page.axes
        if not (page.is_tiled and is_plain and len(tags.frames) == 1):
            return None
        return Raster(Windows(path, tags, page), None, tags.georeferencing)
