"""Ordinary pictures, as Pillow shows them. imagecodecs decodes what Pillow would cut to 8 bits."""

import io
import re
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

from ..compose import upright
from ..detect import UnknownFormatError, head_of
from ..raster import Raster, Selection, decoded_whole
from ..writing import COMPRESSION_LEVEL, SIGNATURE, Result

# Rasters have a limit of their own.
Image.MAX_IMAGE_PIXELS = None
# Photoshop leaves megabytes of history in a PNG's XMP.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY

# The two imported plug-ins come first, since any other format makes Pillow load them all. Formats
# that would start another program, as EPS does, are left out.
_FORMATS = (
    JpegImagePlugin.JpegImageFile.format, PngImagePlugin.PngImageFile.format, "GIF", "BMP", "PPM",
    "WEBP", "AVIF", "JPEG2000", "TIFF", "QOI", "DDS", "ICO", "PCX", "SUN", "DIB", "TGA",
)  # fmt: skip
_HEIF = re.compile(rb".{4}ftyp(he[iv].|m[is]f1(?!.{4,24}avi[fs]))", re.DOTALL)
_GREY_MODES = ("1", "L", "I", "I;16", "I;16B", "F")
_PNG_DEPTH_OFFSET = 24
_PNG_HEADER_LENGTH = 33
# Far more than the notes after the pixels take.
_PNG_TAIL_LENGTH = 1 << 20
_MOST_PNG_LABELS = 65535


def open_frames(path: Path, selection: Selection) -> list[Raster]:
    """Only the header is read here, so that a batch's files take no memory before their turn."""
    if _HEIF.match(head_of(path)):
        return _heif_frames(path)
    with _open(path) as image:
        # A camera's further pictures in a JPEG are previews and depth maps.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if count == 1 or image.format == "TIFF":
            return [_still(path, image, page, selection) for page in range(count)]
        orientation = _orientation(path, image)
    # Each frame is drawn over the one before, so they share a decoder.
    movie = _open(io.BytesIO(path.read_bytes()))
    decoders = (partial(_pixels, movie, index, "RGBA") for index in range(count))
    return [upright(decoded_whole(d, movie.size[::-1], 4, alpha=3), orientation) for d in decoders]


def _open(file: Any) -> Any:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnknownFormatError("is not an image of a known format, or is damaged") from None


def _still(path: Path, image: Any, page: int, selection: Selection) -> Raster:
    if page:
        image.seek(page)
    mode = _shown_mode(image, selection)
    bands = Image.getmodebands(mode)
    alpha = bands - 1 if mode in ("LA", "RGBA") else None
    decode = partial(_decode, path, page, mode)
    return upright(decoded_whole(decode, image.size[::-1], bands, alpha), _orientation(path, image))


def _orientation(path: Path, image: Any) -> int:
    if image.format == "TIFF":
        # Pillow turns a TIFF itself.
        return 1
    # A PNG's EXIF may follow its pixels, and Pillow would decode them all to find out.
    is_in_header = image.format == "PNG" and not _has_late_exif(path, image.tile[0].offset)
    exif = Image.Image.getexif(image) if is_in_header else image.getexif()
    return int(exif.get(ExifTags.Base.Orientation, 1))


def _has_late_exif(path: Path, pixels_start: int) -> bool:
    with path.open("rb") as file:
        file.seek(max(pixels_start, path.stat().st_size - _PNG_TAIL_LENGTH))
        tail = file.read()
    return b"eXIf" in tail or b"Raw profile type exif" in tail


def _shown_mode(image: Any, selection: Selection) -> str:
    if image.mode == "P" and selection.classes:
        return "P"
    if image.mode in (*_GREY_MODES, "LA"):
        return "LA" if image.has_transparency_data else "L" if image.mode == "1" else image.mode
    return "RGBA" if image.has_transparency_data else "RGB"


def _decode(path: Path, page: int, mode: str) -> NDArray[Any]:
    with _open(path) as image:
        if image.format == "PNG":
            # Decoding does not look at the checksums. It does notice if pixels are missing.
            with _open(path) as copy, suppress(OSError):
                copy.verify()
        pixels = _true_values(path, image)
        if pixels is None:
            return _pixels(image, page, mode)
    bands = Image.getmodebands(mode)
    # Pillow takes some kinds of grey for colour.
    return pixels if pixels.shape[-1] == bands else np.take(pixels, [0, 0, 0, -1][:bands], axis=-1)


def _pixels(image: Any, index: int, mode: str) -> NDArray[Any]:
    if index != image.tell():
        image.seek(index)
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    # Pillow widens a 16-bit PGM to 32 bits.
    return pixels.astype(np.uint16) if mode == "I" and image.format == "PPM" else pixels


def _true_values(path: Path, image: Any) -> NDArray[Any] | None:
    """The file's own values with a last axis of bands, if Pillow would cut or rescale them."""
    if image.format == "PPM" and image.mode == "RGB":
        return _deep_ppm(path, image)
    is_deep_png = image.format == "PNG" and head_of(path)[_PNG_DEPTH_OFFSET] == 16
    is_jpeg_2000 = image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK")
    if not (is_deep_png or is_jpeg_2000 or image.format == "AVIF"):
        return None
    import imagecodecs

    codec = "jpeg2k" if is_jpeg_2000 else image.format.lower()
    values: NDArray[Any] = getattr(imagecodecs, f"{codec}_decode")(path.read_bytes())
    return np.atleast_3d(values)


def _deep_ppm(path: Path, image: Any) -> NDArray[Any] | None:
    codec, _, start, arguments = image.tile[0]
    if codec == "raw" or arguments[-1] <= 255:
        return None
    samples, count = path.read_bytes()[start:], 3 * image.width * image.height
    is_text = codec == "ppm_plain"
    values = np.array(samples.split(), np.uint16) if is_text else np.frombuffer(samples, ">u2")
    if len(values) < count:
        raise ValueError("is cut short")
    return values[:count].reshape(image.height, image.width, 3)


def _heif_frames(path: Path) -> list[Raster]:
    import pillow_heif

    def frame(image: Any) -> Raster:
        # A mode such as "RGBA;16" has a letter for each band. libheif turns the picture itself.
        letters = image.mode.partition(";")[0]
        alpha = len(letters) - 1 if image.has_alpha else None
        return decoded_whole(partial(np.asarray, image), image.size[::-1], len(letters), alpha)

    images = pillow_heif.open_heif(io.BytesIO(path.read_bytes()), convert_hdr_to_8bit=False)
    return list(map(frame, images))


def write(path: Path, result: Result, threads: int | None) -> None:
    pixels = np.asarray(result.array)
    if path.suffix != ".png":
        Image.fromarray(pixels).save(path, "JPEG", quality=92, comment=SIGNATURE)
        return
    import imagecodecs

    if pixels.dtype == np.int32:
        if (count := pixels.max(initial=0)) > _MOST_PNG_LABELS:
            raise ValueError(
                f"has {count} regions, but a PNG holds {_MOST_PNG_LABELS}: write .tif or .npy"
            )
        pixels = pixels.astype(np.uint16)
    # This is several times as fast as Pillow. Its own guess of the room is short for narrow rows.
    room = 2 * (pixels.nbytes + len(pixels)) + 1024
    encoded = imagecodecs.png_encode(
        np.ascontiguousarray(pixels),
        level=COMPRESSION_LEVEL,
        filter=imagecodecs.PNG.FILTER.SUB,
        out=room,
    )
    text = b"tEXtSoftware\0" + SIGNATURE.encode()
    chunk = (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4)
    with path.open("wb") as file:
        file.writelines([encoded[:_PNG_HEADER_LENGTH], chunk, encoded[_PNG_HEADER_LENGTH:]])
