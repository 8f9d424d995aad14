"""The command line's grammar and help."""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from .._files.raster import MOST_PIXELS
from .methods import METHODS

_EXAMPLES = """\
examples:
  fhseg demo                                    draw a scene, segment it, and write pictures
  fhseg segment photo.jpg -o labels.tif --overlay borders.png
  fhseg segment photo.jpg -o objects.png --method objects
  fhseg segment photos/ -o labels/ --method superpixels --regions 500 --skip-existing
  fhseg segment B2.tif B3.tif B4.tif --stack -o labels.tif --polygons fields.gpkg
  fhseg segment ct.nii.gz -o labels.nii.gz
  fhseg segment cells.ome.tif -o labels.ome.tif --frame 0 --bands 2
  fhseg segment slide.svs --level 1 -o labels.zarr --stats regions.csv
  fhseg segment scene.ply -o scene.segs.json --colorize parts.ply
  fhseg propose photo.jpg -o boxes.json --draw boxes.png
  fhseg evaluate images/ truths/ --method objects
"""

_SEGMENT = f"""\
Segment pictures, volumes, meshes or point clouds. Labels count from 1; 0 marks what is masked,
fully transparent or nodata. They keep the input's position and spacing if their format can.

With one input, each output option names a file. With several, or a folder, each names a folder.
Files of more than {MOST_PIXELS:,} pixels are refused, except TIFFs, geographic rasters and zarr,
which are segmented block by block. The exit status is 1 if any file failed.
"""


def build_parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="fhseg",
        description="Exact, parallel graph-based image segmentation.",
        epilog=_EXAMPLES,
        formatter_class=layout,
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"fhseg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    add = partial(commands.add_parser, suggest_on_error=True)
    _add_demo(add("demo", help="segment the scene of the paper's Figure 1"))
    _add_segment(
        add(
            "segment",
            help="segment files and folders",
            description=_SEGMENT,
            epilog=_EXAMPLES,
            formatter_class=layout,
        )
    )
    _add_propose(
        add(
            "propose",
            help="propose boxes that may hold objects",
            description="Propose boxes that may hold objects, best first, by selective search.",
        )
    )
    _add_evaluate(
        add(
            "evaluate",
            help="score a method against true segmentations",
            description="Score a method against true segmentations, as Berkeley's benchmark does.",
        )
    )
    return parser


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("fhseg-demo"),
        metavar="DIR",
        help="where to write the pictures (default: %(default)s)",
    )


def _add_segment(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="labels: .tif, .ome.tif, .nii.gz, .nrrd, .npy, .zarr, .ome.zarr, or .png if they fit "
        "16 bits; for a mesh, .segs.json or .npy",
    )
    add(
        "--format",
        choices=("tif", "ome.tif", "nii.gz", "nrrd", "npy", "zarr", "ome.zarr", "png", "segs.json"),
        metavar="SUFFIX",
        help="of labels in a folder (default: tif; nii.gz for scans; segs.json for meshes)",
    )
    add("--overlay", metavar="PATH", help="the picture with the regions' borders drawn on it")
    add("--mean", metavar="PATH", help="each region in its mean colour")
    add("--colorize", metavar="PATH", help="each region in a colour of its own; for a mesh, .ply")
    add("--stats", metavar="PATH", help="a CSV table with a row per region")
    add("--polygons", metavar="PATH", help="outlines with their statistics: .gpkg or .geojson")
    _add_method(parser)
    _add_inputs(parser, takes_volumes=True)
    add = _add_running(parser)
    add("--scheduler", metavar="ADDRESS", help="run block by block on this dask cluster")


def _add_propose(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="each box's x, y, width and height: .json or .csv",
    )
    add("--format", choices=("json", "csv"), help="the boxes' format in a folder (default: json)")
    add("--draw", metavar="PATH", help="the picture with the first boxes drawn on it")
    add(
        "--draw-count",
        type=_positive,
        default=10,
        metavar="N",
        help="how many boxes to draw (default: %(default)s)",
    )
    add = parser.add_argument_group("method").add_argument
    add("--mode", help="single, fast (the default) or quality, for ever more boxes; or tree")
    add("--max-boxes", type=int, metavar="N", help="keep only the first (default: all)")
    add("--seed", type=int, metavar="N", help="of the ranking (default: 0)")
    _add_data_range(add)
    _add_inputs(parser, takes_volumes=False)
    _add_running(parser)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", type=Path, metavar="IMAGES", help="a folder of pictures")
    add(
        "truths",
        type=Path,
        metavar="TRUTHS",
        help="a folder of Berkeley .mat files or label images, named as the pictures are",
    )
    add("--json", action="store_true", help="print JSON, with each picture's scores")
    _add_resources(add)
    _add_method(parser)
    parser.set_defaults(volume=False)


def _add_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add(
        "--method",
        choices=METHODS,
        metavar="NAME",
        help="grid (the default) is Felzenszwalb and Huttenlocher's, and gives hundreds of pieces; "
        "objects gives whole objects; superpixels gives a set number of similar size. "
        "Also knn, mean-shift, ncut, commute-time and kmeans-merge",
    )
    add(
        "-k",
        type=float,
        help="grid, knn, meshes: larger gives larger regions "
        "(default: 300 for a picture, 10 for a volume, 0.01 for a mesh, 0.3 for a cloud)",
    )
    add(
        "--regions",
        type=int,
        metavar="N",
        help="objects, superpixels, kmeans-merge: how many (default: automatic; 200 superpixels)",
    )
    add(
        "--cost",
        choices=("auto", "fitted", "ward"),
        help="objects, superpixels: what decides a merge (default: fitted for grey and RGB)",
    )
    add("--sigma", type=float, metavar="S", help="grid, knn: smoothing in pixels (default: 0.8)")
    add(
        "--min-size",
        type=int,
        metavar="N",
        help="grid, knn, mean-shift, meshes: the fewest pixels or vertices in a region "
        "(default: 20, or 100 for mean-shift)",
    )
    add(
        "--color",
        choices=("planes", "euclidean", "lab"),
        help="grid: how channels combine (default: planes; euclidean is three times faster)",
    )
    add(
        "--connectivity",
        type=int,
        metavar="C",
        help="grid: how many axes an edge may cross; 1 gives 4 neighbours (default: all)",
    )
    add(
        "--spacing",
        type=_numbers,
        metavar="Z,Y,X",
        help="grid, objects, superpixels: the size of a voxel (default: the file's)",
    )
    add("--neighbors", type=int, metavar="N", help="knn, clouds: links each (default: 10, 16)")
    add("--spatial-radius", type=float, metavar="R", help="mean-shift: in pixels (default: 7)")
    add("--range-radius", type=float, metavar="R", help="mean-shift: in colour (default: 6.5)")
    add(
        "--classes",
        type=int,
        metavar="N",
        help="ncut, commute-time: classes (default: 8, 12); kmeans-merge: colours (default: 8)",
    )
    add("--similarity", choices=("adjacency", "cosine"), help="commute-time (default: adjacency)")
    _add_data_range(add)


def _add_data_range(add: Any) -> None:
    add(
        "--data-range",
        type=_one_or_more_numbers,
        metavar="R",
        help="the span of values that counts as 255 grey levels, or one for each band with commas "
        "between (default: from the data)",
    )


def _add_inputs(parser: argparse.ArgumentParser, takes_volumes: bool) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a file, a zarr store, a DICOM series, or a folder, which is searched to any depth",
    )
    group = parser.add_argument_group("what to read")
    add = group.add_argument
    add("--stack", action="store_true", help="the inputs are the bands of one picture")
    add("--bands", type=_bands, metavar="N,N", help="only these bands or channels, counting from 1")
    add("--mask", type=Path, metavar="FILE", help="only where this is not 0")
    add("--level", type=int, metavar="N", help="of a pyramid (default: 0, the full resolution)")
    add_either = group.add_mutually_exclusive_group().add_argument
    parser.set_defaults(volume=False)
    if takes_volumes:
        add_either("--volume", action="store_true", help="all frames of a file, as one volume")
    add_either("--frame", type=int, metavar="N", help="one time point, page or slice, from 0")
    add(
        "--channel-axis",
        type=int,
        metavar="N",
        help="where a .npy or zarr array has its channels (default: last)",
    )


def _add_running(parser: argparse.ArgumentParser) -> Any:
    add = parser.add_argument_group("running").add_argument
    _add_resources(add)
    add("--skip-existing", action="store_true", help="skip inputs whose outputs all exist")
    add("-q", "--quiet", action="store_true", help="print only errors")
    return add


def _add_resources(add: Any) -> None:
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    add(
        "--memory",
        type=_gigabytes,
        default=1.5,
        metavar="GB",
        help="roughly what a batch's files may take at once (default: %(default)s)",
    )


def _gigabytes(text: str) -> float:
    if not re.fullmatch(r"\d{0,9}\.?\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of gigabytes above 0")
    return float(text)


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between") from None


def _one_or_more_numbers(text: str) -> float | list[float]:
    numbers = _numbers(text)
    return numbers if len(numbers) > 1 else numbers[0]


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _bands(text: str) -> tuple[int, ...]:
    """Users count bands from 1, as GDAL and ImageJ do."""
    return tuple(_positive(part) - 1 for part in text.split(","))
