"""Opens an image file by its content, as frames that are decoded on request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .raster import Tags

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Frames:
    # Each frame's number of pixels, as the file declares it.
    sizes: list[int]
    # Gives a frame as displayed, but for its orientation, with a last axis of channels.
    decode: Callable[[int], NDArray[Any]]
    alpha: int | None
    orientation: int
    nodata: float | None = None
    decode_mask: Callable[[], NDArray[Any]] | None = None
    georeferencing: Tags = ()


def open_frames(path: Path, head: bytes) -> Frames:
    """`head` is the start of the file."""
    if head.startswith(TIFF_SIGNATURES):
        return _tiff_frames(path)
    with _reader(path) as reader:
        spec = reader.spec()
        sizes = [spec.width * spec.height * spec.depth]
        # Not `alpha_channel`, which is out of range for GIF.
        alpha = spec.channelindex("A") if "A" in spec.channelnames else None
        orientation = spec.get_int_attribute("Orientation", 1)
        # OpenImageIO overlooks or misdraws an animation's later frames.
        if reader.format_name() in ("gif", "png", "webp"):
            with _animation(path) as image:
                if image.n_frames > 1:
                    return Frames(
                        sizes * image.n_frames, partial(_decode_animated, path), -1, orientation
                    )
        else:
            while reader.seek_subimage(len(sizes), 0):
                sizes.append(reader.spec().width * reader.spec().height)
    return Frames(sizes, partial(_decode, path), alpha, orientation)


def _tiff_frames(path: Path) -> Frames:
    from . import tiff

    tags = tiff.layout(path)
    # tifffile gives plain samples exactly. OpenImageIO rounds 64-bit ones, but knows palettes,
    # CMYK and the like.
    decode = partial(tiff.read_page if tags.is_plain else _decode, path)
    mask = None if tags.mask_page is None else partial(tiff.read_page, path, tags.mask_page)
    return Frames(
        tags.sizes,
        lambda frame: decode(tags.pages[frame]),
        tags.alpha,
        tags.orientation,
        tags.nodata,
        mask,
        tags.georeferencing,
    )


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    import OpenImageIO as oiio

    config = oiio.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    config["oiio:reorient"] = 0
    reader = oiio.ImageInput.open(str(path), config)
    if reader is None:
        raise ValueError(f"is not a readable image ({oiio.geterror()})")
    try:
        yield reader
    finally:
        # An error that nobody has fetched would be printed.
        reader.geterror()
        reader.close()


def _decode(path: Path, subimage: int) -> NDArray[Any]:
    with _reader(path) as reader:
        is_reached = subimage == 0 or reader.seek_subimage(subimage, 0)
        pixels: NDArray[Any] | None = reader.read_image("unknown") if is_reached else None
        # A truncated JPEG gives pixels as well as an error.
        if pixels is None or reader.has_error:
            raise ValueError(f"is damaged or cut short ({reader.geterror()})")
        return pixels


def _animation(path: Path) -> Any:
    from PIL import Image

    # The reader has a limit of its own.
    Image.MAX_IMAGE_PIXELS = None
    return Image.open(path)


def _decode_animated(path: Path, frame: int) -> NDArray[Any]:
    with _animation(path) as image:
        image.seek(frame)
        return np.asarray(image.convert("RGBA"))
