"""The command line's outputs, batches and errors."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import tifffile
import zarr
from PIL import Image

import fhseg
from saved import AREAS, GREY, RGB, files, gdal, pillow

COMMAND = [sys.executable, "-m", "fhseg"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, ptys and rlimits")


@pytest.fixture
def cli(fhseg_cli, photo):
    """With `photo.png` and a folder `in` at hand."""
    Path("in/deep").mkdir(parents=True)
    for name in ("photo.png", "in/a.png", "in/a.jpg", "in/b.v2.png", "in/deep/a.png"):
        Image.fromarray(photo).save(name)
    Path("in/notes.txt").write_text("Not a picture.")
    return fhseg_cli


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, and its children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_demo_writes_pictures(fhseg_cli):
    fhseg_cli("demo -o here")
    assert files("here") == ["overlay.png", "regions.png", "scene.png"]
    assert Image.open("here/overlay.png").size == (320, 240)


def test_every_output(cli, photo):
    cli("segment photo.png -o l.tif --overlay o.png --mean m.png --colorize c.npy --stats s.csv")
    labels = fhseg.segment(photo)
    assert np.array_equal(tifffile.imread("l.tif"), labels)
    assert np.array_equal(Image.open("o.png"), fhseg.overlay(labels, photo))
    assert np.array_equal(Image.open("m.png"), fhseg.mean_image(labels, photo))
    assert np.array_equal(np.load("c.npy"), fhseg.colorize(labels))
    pd.testing.assert_frame_equal(
        pd.read_csv("s.csv"),
        pd.DataFrame(fhseg.region_stats(labels, photo, columns=True)),
        check_dtype=False,
    )
    cli("segment photo.png -o l.png --overlay o.jpg")
    assert np.array_equal(Image.open("l.png"), labels)
    assert Image.open("o.jpg").format == "JPEG"


def test_a_mean_picture_of_heights_is_rendered(cli):
    np.save("heights.npy", np.repeat([[1000.0] * 30 + [1200.0] * 30], 40, axis=0))
    cli("segment heights.npy --sigma 0 -o l.tif --mean m.png")
    assert np.asarray(Image.open("m.png"))[5, [0, 59], 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("options", "call"),
    [
        (
            "-k 90 --sigma 1 --min-size 5 --color lab --connectivity 1 --data-range 300",
            lambda p: fhseg.segment(
                p, 90, sigma=1, min_size=5, color="lab", connectivity=1, data_range=300
            ),
        ),
        ("--data-range 100,200,300", lambda p: fhseg.segment(p, data_range=[100, 200, 300])),
        ("--bands 3,1", lambda p: fhseg.segment(p[..., [2, 0]])),
        ("--method objects", fhseg.segment_objects),
        (
            "--method objects --regions 7 --cost ward",
            lambda p: fhseg.segment_objects(p, 7, cost="ward"),
        ),
        ("--method superpixels", fhseg.superpixels),
        ("--method superpixels --regions 50", lambda p: fhseg.superpixels(p, 50)),
        ("--method knn -k 200 --neighbors 6", lambda p: fhseg.segment_knn(p, 200, n_neighbors=6)),
        ("--method mean-shift --min-size 30", lambda p: fhseg.mean_shift(p, min_size=30)),
        ("--method ncut --classes 4", lambda p: fhseg.multilevel_ncut(p, 4)),
        (
            "--method commute-time --similarity cosine",
            lambda p: fhseg.commute_time(p, similarity="cosine"),
        ),
        (
            "--method kmeans-merge --classes 5 --regions 9",
            lambda p: fhseg.kmeans_merge(p, 5, n_regions=9),
        ),
    ],
)
def test_methods(cli, photo, options, call):
    cli(f"segment photo.png -o out.npy {options}")
    assert np.array_equal(np.load("out.npy"), call(photo))


def test_mask(cli, photo):
    mask = photo[..., 0] > 60
    Image.fromarray(mask).save("mask.png")
    cli("segment photo.png -o out.npy --mask mask.png")
    assert np.array_equal(np.load("out.npy"), fhseg.segment(photo, mask=mask))
    Image.fromarray(mask[:5]).save("mask.png")
    assert "--mask has (5, 160)" in cli("segment photo.png -o out.npy --mask mask.png", status=1)


def test_a_batch_goes_on_past_a_bad_file_and_resumes(cli, photo):
    Path("in/bad.png").write_text("Hello")
    assert "in/bad.png" in cli("segment in -o in/out --stats tables", status=1)
    assert files("in/out") == ["a.jpg.tif", "a.png.tif", "b.v2.tif", "deep/a.tif"]
    assert np.array_equal(tifffile.imread("in/out/a.png.tif"), fhseg.segment(photo))
    Path("in/bad.png").unlink()
    Path("in/out/a.png.tif").write_text("Left alone")
    Path("tables/b.v2.csv").unlink()
    for _ in range(2):
        cli("segment in -o in/out --stats tables --skip-existing")
    assert Path("in/out/a.png.tif").read_text() == "Left alone"
    assert len(files("tables")) == len(files("in/out")) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photo.png -o photo.png", "overwrite the input"),
        ("photo.png -o l.tif --overlay in/../photo.png", "overwrite the input"),
        ("photo.png -o in/a.png --mask in/a.png", "overwrite the input"),
        ("photo.png -o x.png --mean x.png", "overwrite the --mean"),
        ("in/a.png in/deep/a.png -o out", "overwrite the --output"),
        ("in -o in", "holds the inputs"),
        ("in -o photo.png", "must name a folder"),
        ("photo.png -o l.jpg", "must end in"),
        ("photo.png -o l.png --volume", "must end in"),
        ("photo.png -o l.tif --format npy", "contradicts"),
        ("photo.png -o l.tif --classes 3", "--classes does not apply"),
        ("photo.png -o l.tif --method ncut -k 3", "-k does not apply"),
        ("photo.png -o l.tif --method ncut --volume", "--volume does not apply"),
        ("photo.png -o l.tif --method knn --scheduler 127.0.0.1:1", "--scheduler applies"),
        ("in/a.png in/b.v2.png -o seg.tif", "--stack"),
        ("in -o out --overlay borders.png", "name a folder"),
        ("in/a.png -o in/deep.zarr", "is a folder"),
        ("photo.png -o l.tif --polygons p.shp", "must end in one of .gpkg"),
        ("photo.png -o l.tif --method objects -k 3", "-k does not apply"),
        ("photo.png -o l.tif --overlay o.png --scheduler 127.0.0.1:1", "--scheduler applies"),
        ("in -o out -k -5", "-k must be 0 or more"),
        ("in -o out --method objects --regions 0", "--regions must be 1 or more"),
        ("in -o out --regions 9", "only to objects, superpixels"),
        ("in -o out --threads 0", "--threads"),
    ],
)
def test_senseless_arguments_touch_nothing(cli, arguments, message):
    Path("in/deep.zarr").mkdir()
    before = {name: Path(name).read_bytes() for name in files()}
    assert message in cli(f"segment {arguments}", status=2)
    assert {name: Path(name).read_bytes() for name in files()} == before


@pytest.mark.parametrize(
    ("line", "meant"), [("segmnt a.png", "segment"), ("segment a.png --method object", "objects")]
)
def test_a_slip_gets_the_nearest_choice(fhseg_cli, capfd, line, meant):
    with pytest.raises(SystemExit, match="2"):
        fhseg_cli(line)
    assert f"maybe you meant '{meant}'" in capfd.readouterr().err


def test_labels_that_do_not_fit_are_refused(fhseg_cli, rng):
    np.save("in.npy", rng.random((300, 300)))
    command = "segment in.npy -k 0 --min-size 0 -o l.png --overlay o.png"
    assert "65535" in fhseg_cli(command, status=1)
    assert files() == ["in.npy"]


def test_a_zarr_array_is_replaced_but_a_group_is_not(cli, photo):
    for k in (100, 900):
        cli(f"segment photo.png -o out.zarr -k {k}")
        assert np.array_equal(zarr.open_array("out.zarr"), fhseg.segment(photo, k))
    zarr.create_group("group.zarr").create_array("precious", data=photo)
    assert "exists" in cli("segment photo.png -o group.zarr", status=2)
    assert "precious" in cli("segment group.zarr -o l.tif", status=1)


@linux_only
@pytest.mark.parametrize(
    ("source", "output"),
    [("photo.png", f"l.{suffix}") for suffix in ("tif", "npy", "png", "zarr", "nii.gz", "nrrd")]
    + [("map.tif", "l.tif")],
)
def test_a_failed_write_names_the_output_and_leaves_nothing(cli, photo, source, output):
    import resource

    gdal(photo)("map.tif")
    before = files()
    result = subprocess.run(
        [*COMMAND, "segment", source, "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        # Under that limit, Python would leave its cached bytecode cut short for every later run.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    # The TIFF library within GDAL prints lines of its own, which nothing can turn off.
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith("_tiff")]
    assert result.returncode == 1 and line.startswith(f"fhseg: cannot write {output}: ")
    assert files() == before


@linux_only
@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("source", ["photo.png", "in.zarr"])
def test_ctrl_c_during_a_write_on_zarrs_own_thread_leaves_nothing(cli, photo, monkeypatch, source):
    zarr.create_array("in.zarr", data=photo)
    write, written = zarr.storage.LocalStore.set, threading.Event()

    async def interrupt_and_write(*arguments):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        await asyncio.sleep(0.2)
        await write(*arguments)
        written.set()

    monkeypatch.setattr(zarr.storage.LocalStore, "set", interrupt_and_write)
    cli(f"segment {source} -o out/l.zarr", status=130)
    assert written.wait(100)
    assert not any(Path("out").iterdir())


@linux_only
@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("by_blocks", [False, True])
def test_ctrl_c_leaves_only_whole_files(fhseg_cli, photo, by_blocks):
    if by_blocks:
        zarr.create_array("in.zarr", shape=(60_000, 60_000), chunks=(2000, 2000), dtype="u1")
    else:
        Path("in").mkdir()
        Image.fromarray(np.tile(photo, (6, 6, 1))).save("in/0.png")
        for copy in range(1, 2000):
            Path(f"in/{copy}.png").symlink_to("0.png")
    arguments = ["in.zarr", "-o", "out/l.zarr"] if by_blocks else ["in", "-o", "out"]
    process = subprocess.Popen([*COMMAND, "segment", *arguments], stderr=subprocess.PIPE)
    while process.poll() is None and not any(Path("out").glob("*")):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    try:
        assert process.communicate(timeout=100)[1].endswith(b"interrupted\n")
    finally:
        process.kill()
    assert process.returncode == 130
    for path in Path("out").iterdir():
        assert path.suffix == ".tif" and tifffile.imread(path).shape == (768, 960)


@linux_only
@pytest.mark.parametrize("arguments", [["in", "-o", "out"], ["photo.png", "-o", "l.zarr"]])
def test_a_terminal_gets_a_progress_bar(cli, arguments):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*COMMAND, "segment", *arguments], stderr=terminal, check=True)
    assert b"100%" in os.read(screen, 1 << 16)


def test_evaluate_reads_berkeley_files_and_label_images(fhseg_cli, photo):
    Path("images").mkdir()
    Path("truths").mkdir()
    ours, coarse = fhseg.segment(photo), fhseg.segment(photo, 2000)
    for name in "abc":
        Image.fromarray(photo).save(f"images/{name}.png")
    cells = np.array([[{"Segmentation": truth.astype("u2")} for truth in (ours, coarse)]], object)
    scipy.io.savemat("truths/a.mat", {"groundTruth": cells})
    Image.fromarray(fhseg.colorize(coarse)).save("truths/b.png")
    assert "c.png" in fhseg_cli("evaluate images truths", status=1)
    Path("images/c.png").unlink()

    report, scores = (
        json.loads(fhseg_cli("evaluate images truths --json")),
        fhseg.metrics.scores(ours, coarse),
    )
    assert report["images"] == 2
    # Covering is pooled over three truths; the others are means over two pictures.
    assert report["covering"] == pytest.approx((1 + 2 * scores.covering) / 3)
    assert report["rand_index"] == pytest.approx((1 + 3 * scores.rand_index) / 4)
    assert f"{report['covering']:.4f}" in fhseg_cli("evaluate images truths")
    for method in ("objects", "superpixels"):
        line = f"evaluate images truths --json --method {method} --regions 9"
        assert json.loads(fhseg_cli(line))["regions"] == 9


def test_a_line_says_what_was_read_and_what_came_out(cli):
    pillow(np.dstack([RGB, np.uint8(AREAS != 2)]))("in.png")
    assert cli("segment in.png -o l.tif --sigma 0") == (
        "in.png: 48 x 64 pixels, 3 bands of uint8 (band 4 is alpha unless --bands names it), "
        "25% masked -> 3 regions, the largest 56%\n"
    )
    pillow(np.zeros((5, 5, 2), "u1"))("clear.png")
    assert cli("segment clear.png -o l.tif").endswith("100% masked -> 0 regions\n")
    *lines, last = cli("segment in -o out").splitlines()
    assert len(lines) == 4 and last.startswith("4 files done in ")
    assert cli("segment in -o out --skip-existing").endswith(", 4 skipped\n")
    assert cli("segment in -o out --quiet") == cli("segment in.png -o l.tif -q") == ""


@pytest.mark.parametrize(
    ("arguments", "module", "extra"),
    [
        ("map.tif -o l.npy", "rasterio", "geo"),
        ("world.png -o l.npy", "rasterio", "geo"),
        ("photo.png -o l.npy --mask map.tif", "rasterio", "geo"),
        ("photo.png -o l.npy --polygons p.gpkg", "pyogrio", "geo"),
        ("photo.png -o l.nii.gz", "nibabel", "medical"),
        ("scan.nrrd -o l.npy", "SimpleITK", "medical"),
        ("photo.png -o l.zarr", "zarr", "dask"),
        ("render.exr -o l.npy", "OpenImageIO", "formats"),
        ("scene.ply -o l.npy", "trimesh", "mesh"),
    ],
)
def test_a_missing_extra_is_named(cli, monkeypatch, arguments, module, extra):
    gdal(GREY, nodata=10)("map.tif")
    pillow(GREY)("world.png")
    starts = {"world.pgw": "1", "scan.nrrd": "NRRD0004", "render.exr": "v/1\1", "scene.ply": "ply"}
    for name, start in starts.items():
        Path(name).write_text(start)
    for name in [name for name in sys.modules if name.startswith("fhseg._files.formats")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, module, None)
    before = files()
    assert cli(f"segment {arguments}", status=1).endswith(f'pip install "fhseg[{extra}]"\n')
    assert files() == before


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_photograph_loads_no_library_that_it_does_not_need(cli, suffix):
    heavy = {"dask", "OpenImageIO", "pillow_heif", "rasterio", "scipy", "SimpleITK", "tqdm", "zarr"}
    heavy.add("PIL.PdfImagePlugin")
    script = "import sys, fhseg.cli; fhseg.cli.main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["segment", f"in/a.{suffix}", "-o", "l.tif", "--overlay", "o.png"]
    loaded = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split()
    assert "tifffile" in loaded and not heavy & set(loaded)
