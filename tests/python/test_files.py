"""One picture, saved the many ways that people save pictures."""

import io
import os
import struct
import sys
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pillow_heif
import pytest
import tifffile
import zarr
from PIL import Image, ImageOps, PngImagePlugin

import fhseg
from fhseg._files.reading import Selection, open_raster
from saved import (
    ALPHA,
    AREAS,
    GREY,
    MASKED_LABELS,
    NARROW,
    RGB,
    WHOLE_LABELS,
    cut_short,
    gdal,
    labels_in,
    pillow,
    pixels_of,
    raw,
    tiff,
)
from support import numbered


def encoded(pixels, mode=None, **options):
    pillow(pixels, mode, **options)(file := io.BytesIO())
    return file.getvalue()


def bmp(bits, compression, palette, rows):
    start = 54 + len(palette)
    sizes = (40, 64, 48, 1, bits, compression, len(rows), 0, 0, len(palette) // 4, 0)
    header = struct.pack("<2sI4xIIiiHHIIiiII", b"BM", start + len(rows), start, *sizes)
    return raw(header + palette + rows)


def openimageio(pixels):
    return lambda path: oiio.ImageBuf(np.ascontiguousarray(pixels)).write(str(path))


def heif(pixels, mode, **options):
    image = pillow_heif.from_bytes(mode, pixels.shape[1::-1], pixels.tobytes())
    return lambda path: image.save(path, quality=-1, chroma=444, **options)


def long_history():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "<rdf:li>edit</rdf:li>" * 100_000, zip=True)
    return notes


RUNS = b"".join(b"".join(bytes([16, v]) for v in row[::16]) + b"\0\0" for row in GREY[::-1])
GREY_PALETTE = np.arange(256, dtype="u1").repeat(4).tobytes()
INKS = np.dstack([~NARROW, GREY * np.uint16(0)])

WHOLE = {
    "rgb.png": pillow(RGB),
    "with space é 图.PNG": pillow(RGB, format="png"),
    "really_png.jpg": pillow(RGB, format="png"),
    "really_jpeg.tif": pillow(GREY, format="jpeg"),
    "no_suffix": pillow(RGB, format="tiff"),
    "grey.jpg": pillow(GREY, progressive=True),
    "cmyk.jpg": pillow(RGB, "CMYK", quality=100),
    "cmyk.tif": pillow(RGB, "CMYK"),
    **{f"palette.{suffix}": pillow(RGB, "P") for suffix in ("png", "gif", "bmp", "tif")},
    "lossless.webp": pillow(RGB, lossless=True),
    "rgb.ppm": pillow(RGB),
    "opaque.png": pillow(RGB, "RGBA"),
    "narrow16.png": lambda path: cv2.imwrite(path, NARROW),
    "narrow16.tif": tiff(NARROW, compression="lzw", byteorder=">"),
    "planar.tif": tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "inverted.tif": tiff(GREY, photometric="miniswhite"),
    "float.tif": tiff(GREY * 1e-3 + 1e6, bigtiff=True, tile=(16, 16)),
    "int64.tif": tiff(GREY.astype("i8") + 2**40),
    "infrared.tif": tiff(np.dstack([RGB * 0, GREY - 10]), photometric="rgb", extrasamples=[0]),
    "array.npy": lambda path: np.save(path, RGB),
    "array.zarr": lambda path: zarr.create_array(path, data=RGB),
    "narrow16.ppm": raw(b"P6 64 48 65535\n" + NARROW.astype(">u2").tobytes()),
    "narrow16.pgm": raw(b"P5 64 48 4095\n" + (GREY + np.uint16(1024)).astype(">u2").tobytes()),
    "plain16.ppm": raw(f"P3 64 48 4095 {' '.join(map(str, NARROW.flat))}".encode()),
    "narrow16.jp2": raw(imagecodecs.jpeg2k_encode(NARROW, codecformat="jp2")),
    "narrow12.avif": raw(imagecodecs.avif_encode(NARROW, 100, bitspersample=12)),
    "grey.avif": raw(imagecodecs.avif_encode(GREY, 100)),
    "phone.heic": heif(RGB, "RGB"),
    "deep.heif": heif(RGB * np.uint16(257), "RGB;16"),
    "camera.jpg": pillow(GREY, format="mpo", save_all=True, append_images=[Image.new("L", (8, 8))]),
    "stray_bytes.jpg": raw(encoded(GREY, format="jpeg").replace(b"\xff\xdb", b"abc\xff\xdb", 1)),
    "long_history.png": pillow(RGB, pnginfo=long_history()),
    "spare_byte.bmp": bmp(32, 0, b"", np.dstack([RGB[..., ::-1], GREY * 0])[::-1].tobytes()),
    "run_length.bmp": bmp(8, 1, GREY_PALETTE, RUNS + b"\0\1"),
    "cmyk16.tif": tiff(INKS, photometric="separated"),
    "lab.tif": pillow(RGB, "LAB"),
    "lab16.tif": tiff(np.dstack([GREY, GREY * 0, GREY * 0]) * np.uint16(257), photometric="cielab"),
    "no_end_mark.png": raw(encoded(RGB, format="png")[:-12]),
    "ycbcr.tif": pillow(RGB, "YCbCr"),
    "jpeg.tif": tiff(GREY, compression="jpeg"),
    "render.exr": openimageio(RGB.astype("f4") / 255),
    "radiance.hdr": openimageio(RGB.astype("f4") / 255),
    "sky.fits": openimageio(GREY[..., None]),
    "film.dpx": openimageio(NARROW),
}
MASKED = {
    **{f"alpha.{s}": pillow(np.dstack([RGB, ALPHA])) for s in ("png", "tif", "tga", "jp2")},
    **{f"grey_alpha.{s}": pillow(np.dstack([GREY, ALPHA])) for s in ("png", "tif", "tga")},
    "alpha.webp": pillow(np.dstack([RGB, ALPHA]), lossless=True),
    "alpha.gif": pillow(np.dstack([RGB, (ALPHA > 0) * np.uint8(255)])),
    "alpha.heic": heif(np.dstack([RGB, ALPHA]), "RGBA"),
    "alpha16.png": raw(imagecodecs.png_encode(np.dstack([NARROW, ALPHA]))),
    "grey_alpha16.png": raw(imagecodecs.png_encode(np.dstack([GREY + np.uint16(1024), ALPHA]))),
    "keyed.png": pillow(GREY, transparency=90),
    "keyed16.png": pillow(GREY + np.uint16(1024), transparency=1114),
    "nan.tif": tiff(np.where(AREAS == 2, np.nan, GREY).astype("f4")),
    "nan.npy": lambda path: np.save(path, np.where(AREAS == 2, np.nan, GREY)),
}


@pytest.mark.parametrize("name", WHOLE | MASKED)
def test_every_form_gives_the_partition(fhseg_cli, name):
    (WHOLE | MASKED)[name](name)
    fhseg_cli(f"segment '{name}' --sigma 0 -o out.npy")
    assert np.array_equal(np.load("out.npy"), MASKED_LABELS if name in MASKED else WHOLE_LABELS)


@pytest.mark.parametrize("name", ["rgb.png", "planar.tif", "float.tif", "alpha.tif", "nan.npy"])
def test_block_by_block_too(fhseg_cli, name):
    (WHOLE | MASKED)[name](name)
    fhseg_cli(f"segment {name} --sigma 0 -o out.zarr")
    assert np.array_equal(labels_in("out.zarr"), MASKED_LABELS if name in MASKED else WHOLE_LABELS)


@pytest.mark.parametrize("name", [name for name in WHOLE if "narrow" in name and "pgm" not in name])
def test_deep_colour_keeps_its_values(fhseg_cli, name):
    WHOLE[name](name)
    assert np.array_equal(np.sort(pixels_of(name)), np.sort(NARROW))


@pytest.mark.parametrize("name", ["plain.pbm", "binary.pbm", "bits.png", "fax.tif"])
def test_one_bit_pictures(fhseg_cli, name):
    if name == "plain.pbm":
        Path(name).write_text("P1\n64 48\n" + " ".join(map(str, (AREAS != 2).astype(int).flat)))
    else:
        pillow(AREAS == 2, compression="group4")(name)
    assert np.array_equal(pixels_of(name)[..., 0], 255 * (AREAS == 2))


@pytest.mark.parametrize("suffix", ["png", "gif", "tif"])
def test_a_palette_mask_is_read_by_its_indices(fhseg_cli, suffix):
    mask = Image.fromarray((AREAS != 2).astype("u1"))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    mask.save(f"mask.{suffix}")
    pillow(RGB)("in.png")
    fhseg_cli(f"segment in.png --sigma 0 --mask mask.{suffix} -o out.npy")
    assert np.array_equal(np.load("out.npy"), MASKED_LABELS)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems insist on Unicode")
@pytest.mark.parametrize("name", ["rgb.png", "planar.tif", "render.exr", "map.tif", "array.npy"])
def test_a_name_need_not_be_unicode(fhseg_cli, name):
    (WHOLE | {"map.tif": gdal(RGB)})[name](name)
    latin = os.fsdecode(b"caf\xe9")
    Path(latin).mkdir()
    Path(name).rename(f"{latin}/{latin}{name}")
    assert "caf\\udce9" in fhseg_cli(f"segment {latin} --sigma 0 -o {latin}/out")
    (result,) = Path(latin, "out").iterdir()
    assert np.array_equal(labels_in(result), WHOLE_LABELS)


@pytest.mark.parametrize("shape", [(5000, 1), (1, 5000), (3, 3)])
def test_a_png_may_have_any_shape(fhseg_cli, rng, shape):
    np.save("in.npy", pixels := rng.integers(0, 256, shape, "u1"))
    fhseg_cli("segment in.npy -k 0 --min-size 0 -o l.png --overlay o.png --mean m.jpg")
    assert np.array_equal(Image.open("l.png"), fhseg.segment(pixels, 0, min_size=0))
    assert Image.open("o.png").size == Image.open("m.jpg").size == shape[::-1]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(fhseg_cli, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(f"in.{suffix}", exif=exif, lossless=True, quality=100)
    fhseg_cli(f"segment in.{suffix} --sigma 0 -o out.npy")
    areas = Image.fromarray(AREAS.astype(np.uint8))
    areas.getexif()[274] = orientation
    assert np.array_equal(np.load("out.npy"), numbered(np.asarray(ImageOps.exif_transpose(areas))))


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "npy"])
def test_frames_must_be_chosen(fhseg_cli, suffix):
    frames = np.stack([GREY, GREY[::-1], GREY[:, ::-1]])
    first, *rest = map(Image.fromarray, frames)
    if suffix == "npy":
        np.save("in.npy", frames)
    else:
        first.save(f"in.{suffix}", save_all=True, append_images=rest, lossless=True)
    command = f"segment in.{suffix} --sigma 0 -k 1 -o out.tif"
    message = fhseg_cli(command, status=1)
    assert "--volume" in message and "--frame" in message
    assert "0 to 2" in fhseg_cli(f"{command} --frame 3", status=1)
    fhseg_cli(f"{command} --frame 1")
    assert np.array_equal(tifffile.imread("out.tif"), numbered(AREAS[::-1]))
    fhseg_cli(f"{command} --volume --spacing 2,1,1 --mean mean.tif --overlay overlay.tif")
    assert np.array_equal(
        tifffile.imread("out.tif"), fhseg.segment(frames, 1, sigma=0, channel_axis=None)
    )
    assert tifffile.imread("overlay.tif").shape == (*frames.shape, 3)


@pytest.mark.parametrize(
    "suffix", ["jpg", "png", "tif", "gif", "bmp", "webp", "ppm", "jp2", "avif", "tga"]
)
@pytest.mark.parametrize("damage", ["cut", "empty", "text", "missing"])
def test_a_bad_file_gives_one_line_and_no_output(fhseg_cli, photo, suffix, damage):
    path = Path(f"in.{suffix}")
    Image.fromarray(photo).save(path)
    contents = {"cut": path.read_bytes()[: path.stat().st_size // 2], "text": b"Hello\n" * 99}
    path.write_bytes(contents.get(damage, b""))
    if damage == "missing":
        path.unlink()
    message = fhseg_cli(f"segment {path} -o out.tif", status=1)
    assert message.startswith(f"fhseg: {path}: ") and message.count("\n") == 1
    assert set(Path().iterdir()) <= {path}


def test_a_declared_size_is_refused_before_decoding(fhseg_cli):
    for name, side, tile in (("strips.tif", 40_000, None), ("tiles.tif", 200_000, (16, 16))):
        tifffile.imwrite(name, GREY, tile=tile)
        with tifffile.TiffFile(name, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages[0].tags[tag].overwrite(side)
        assert f"{side**2:,} pixels" in fhseg_cli(f"segment {name} -o out.tif", status=1)


@pytest.mark.parametrize(
    "name", ["narrow16.png", "narrow16.ppm", "phone.heic", "render.exr", "array.npy", "jpeg.tif"]
)
def test_every_decoder_notices_a_file_cut_short(fhseg_cli, name):
    WHOLE[name](name)
    cut_short(name, 0.9)
    assert fhseg_cli(f"segment {name} -o out.tif", status=1).count("\n") == 1
    assert not Path("out.tif").exists()


def test_pages_of_several_sizes_count_in_the_files_order(fhseg_cli):
    pages = [GREY, GREY[:20, :33], GREY[::-1]]
    first, *rest = map(Image.fromarray, pages)
    first.save("in.tif", save_all=True, append_images=rest)
    for frame, page in enumerate(pages):
        assert np.array_equal(pixels_of("in.tif", frame=frame)[..., 0], page)
    assert "different sizes" in fhseg_cli("segment in.tif --volume -o out.tif", status=1)


def test_a_pngs_orientation_may_follow_its_pixels(fhseg_cli):
    exif = Image.Exif()
    exif[274] = 3
    contents = encoded(GREY, format="png", exif=exif)
    start, end = (contents.index(name) - 4 for name in (b"eXIf", b"IDAT"))
    raw(contents[:start] + contents[end:-12] + contents[start:end] + contents[-12:])("in.png")
    assert np.array_equal(pixels_of("in.png")[..., 0], GREY[::-1, ::-1])


def test_a_wrong_checksum_is_an_error(fhseg_cli):
    contents = bytearray(encoded(GREY, format="png"))
    contents[-13] ^= 1
    raw(contents)("in.png")
    assert "checksum" in fhseg_cli("segment in.png -o out.npy", status=1)


PIECES = {
    "strips.tif": tiff(RGB, compression="lzw", rowsperstrip=5),
    "pages.tif": tiff(np.stack([GREY + n for n in range(5)]), compression="zlib"),
    "map.tif": gdal(GREY, nodata=170, tiled=True, blockxsize=16, blockysize=16),
    "chunks.zarr": lambda path: zarr.create_array(path, data=RGB, chunks=(7, 9, 3)),
}


@pytest.mark.parametrize("name", PIECES)
def test_threads_decode_what_one_does(fhseg_cli, monkeypatch, name):
    PIECES[name](name)
    monkeypatch.setattr("fhseg._files.raster._FEWEST_PIXELS_PER_THREAD", 1)
    raster = open_raster(Path(name), Selection(volume=name == "pages.tif"))
    for threads in (2, 3, 100):
        assert all(map(np.array_equal, raster.load(threads), raster.load(1), strict=True))
