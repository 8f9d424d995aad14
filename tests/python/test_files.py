"""One picture, saved the many ways that people save pictures."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from PIL import Image, ImageOps

import fhseg
import fhseg.cli.segment
from support import numbered

# Blocks of 16 pixels survive JPEG, and no turn or flip maps them onto themselves.
AREAS = np.array([[1, 1, 2, 2], [3, 1, 1, 2], [3, 3, 4, 1]]).repeat(16, 0).repeat(16, 1)
RGB = np.uint8([[0, 0, 0], [40, 90, 200], [250, 30, 30], [20, 200, 20], [240, 240, 120]])[AREAS]
GREY = np.uint8([0, 10, 90, 170, 250])[AREAS]
# Cut to 8 bits, these would be flat.
NARROW = RGB.astype(np.uint16) + 1024
ALPHA = np.uint8([0, 255, 0, 1, 128])[AREAS]
TRANSFORM = rasterio.Affine(10, 2, 500_000, 1, -10, 5_000_000)


def pillow(pixels, mode=None, **options):
    image = Image.fromarray(pixels)
    return lambda path: (image.quantize() if mode == "P" else image.convert(mode)).save(
        path, **options
    )


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def geotiff(pixels, mask=None, overviews=False, **options):
    def write(path):
        bands = np.atleast_3d(pixels).transpose(2, 0, 1)
        shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        with rasterio.open(
            path,
            "w",
            "GTiff",
            dtype=bands.dtype,
            crs="EPSG:32633",
            transform=TRANSFORM,
            **shape,
            **options,
        ) as file:
            file.write(bands)
            if mask is not None:
                file.write_mask(mask)
            if overviews:
                file.build_overviews([2, 4])

    return write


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
    "bands.tif": geotiff(np.dstack([NARROW * 0, NARROW - 1024])),
    "overviews.tif": geotiff(RGB, overviews=True),
    "pure_colours.tif": geotiff(RGB * (RGB > 100), nodata=0),
    "array.npy": lambda path: np.save(path, RGB),
    "array.zarr": lambda path: zarr.create_array(path, data=RGB),
}
MASKED = {
    "alpha.png": pillow(np.dstack([RGB, ALPHA])),
    "grey_alpha.png": pillow(np.dstack([GREY, ALPHA])),
    "alpha.tif": pillow(np.dstack([RGB, ALPHA])),
    "alpha.webp": pillow(np.dstack([RGB, ALPHA]), lossless=True),
    "alpha.gif": pillow(np.dstack([RGB, (ALPHA > 0) * np.uint8(255)])),
    "grey_alpha.tif": geotiff(np.dstack([GREY, ALPHA]), alpha="YES", tiled=True),
    "nodata.tif": geotiff(np.where(AREAS == 2, -9999, GREY.astype("i2")), nodata=-9999, tiled=True),
    "nan.tif": geotiff(np.where(AREAS == 2, np.nan, GREY).astype("f4"), nodata=np.nan),
    "lowest.tif": geotiff(
        np.where(AREAS == 2, np.finfo("f4").min, GREY).astype("f4"), nodata=np.finfo("f4").min
    ),
    "internal_mask.tif": geotiff(
        RGB, mask=AREAS != 2, overviews=True, tiled=True, interleave="band"
    ),
}


@pytest.mark.parametrize("name", WHOLE | MASKED)
@pytest.mark.parametrize("output", ["out.npy", "out.zarr"])
def test_every_form_gives_the_partition(fhseg_cli, name, output):
    (WHOLE | MASKED)[name](name)
    fhseg_cli(f"segment '{name}' --sigma 0 -o {output}")
    labels = np.load(output) if output == "out.npy" else zarr.open_array(output)
    assert np.array_equal(labels, numbered(AREAS * (AREAS != 2) if name in MASKED else AREAS))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(fhseg_cli, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(f"in.{suffix}", exif=exif, lossless=True)
    fhseg_cli(f"segment in.{suffix} --sigma 0 -o out.npy")
    areas = Image.fromarray(AREAS.astype(np.uint8))
    areas.getexif()[274] = orientation
    assert np.array_equal(np.load("out.npy"), numbered(np.asarray(ImageOps.exif_transpose(areas))))


@pytest.mark.parametrize("by_blocks", [False, True])
def test_a_geotiffs_labels_stay_in_place(fhseg_cli, monkeypatch, photo, by_blocks):
    if by_blocks:
        monkeypatch.setattr(fhseg.cli.segment, "_MOST_PIXELS_AT_ONCE", 0)
        monkeypatch.setattr(fhseg.dask._chunks, "_CHUNK_PIXELS", 256**2)
    pixels = np.tile(photo, (5, 4, 1))
    geotiff(pixels, nodata=0, tiled=True, compress="deflate")("in.tif")
    fhseg_cli("segment in.tif -o out.tif")
    with rasterio.open("out.tif") as file:
        assert (file.crs, file.transform, file.nodata) == ("EPSG:32633", TRANSFORM, 0)
        assert file.profile["tiled"] == by_blocks
        assert np.array_equal(file.read(1), fhseg.segment(pixels, mask=pixels.any(axis=-1)))
    assert sorted(map(str, Path().iterdir())) == ["in.tif", "out.tif"]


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


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif", "bmp", "webp", "ppm"])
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
