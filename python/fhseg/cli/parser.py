"""The command line's grammar and help."""

import argparse
from pathlib import Path

from .. import __version__
from .._files.reading import MOST_PIXELS
from .methods import METHODS

_EXAMPLES = """\
examples:
  fhseg demo                                    draw a scene, segment it, and write pictures
  fhseg segment photo.jpg -o labels.tif --overlay borders.png
  fhseg segment photos/ -o labels/ -k 500 --stats tables/ --skip-existing
  fhseg segment photo.jpg -o objects.png --method commute-time --classes 8
  fhseg segment scan.tif -o labels.tif --volume --spacing 3,1,1
  fhseg segment big.zarr -o labels.zarr         larger than memory (needs the dask extra)
  fhseg evaluate images/ truths/ --method ncut
"""

_SEGMENT = f"""\
Segment pictures or volumes. Labels count from 1; 0 marks pixels that are masked, fully
transparent or nodata. A GeoTIFF's labels keep its georeferencing.

With one input file, each output option names a file. With several, or a folder, each names a
folder. Files of more than {MOST_PIXELS:,} pixels are refused, except zarr arrays and tiled
TIFFs, which are segmented block by block. The exit status is 1 if any file failed.
"""


def build_parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="fhseg",
        description="Exact, parallel graph-based image segmentation.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"fhseg {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="segment the scene of the paper's Figure 1")
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("fhseg-demo"),
        metavar="DIR",
        help="where to write the pictures (default: %(default)s)",
    )

    segment = commands.add_parser(
        "segment",
        help="segment files and folders",
        description=_SEGMENT,
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    segment.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="an image, a .npy or zarr array, or a folder, which is searched to any depth",
    )
    _add_outputs(segment)
    _add_method(segment)
    _add_selection(segment)
    add = segment.add_argument_group("running").add_argument
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    add("--skip-existing", action="store_true", help="skip inputs whose outputs all exist")
    add("--scheduler", metavar="ADDRESS", help="run block by block on this dask cluster")

    evaluate = commands.add_parser(
        "evaluate",
        help="score a method against true segmentations",
        description="Score a method against true segmentations, as the Berkeley benchmark does.",
    )
    add = evaluate.add_argument
    add("images", type=Path, metavar="IMAGES", help="a folder of pictures")
    add(
        "truths",
        type=Path,
        metavar="TRUTHS",
        help="a folder of Berkeley .mat files or label images, named as the pictures are",
    )
    add("--json", action="store_true", help="print JSON, with each picture's scores")
    add("--threads", type=int, metavar="N", help="cores to use (default: all)")
    _add_method(evaluate)
    return parser


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="labels: .tif (int32), .npy, .zarr, or .png if they fit 16 bits",
    )
    add(
        "--format",
        choices=("tif", "npy", "png", "zarr"),
        help="the labels' format in a folder (default: tif)",
    )
    add("--overlay", metavar="PATH", help="the picture with the regions' borders drawn on it")
    add("--mean", metavar="PATH", help="each region in its mean colour")
    add("--colorize", metavar="PATH", help="each region in a colour of its own")
    add("--stats", metavar="PATH", help="a CSV table with a row per region")


def _add_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add(
        "--method",
        choices=METHODS,
        default="grid",
        help="grid (the default) and knn are Felzenszwalb and Huttenlocher's, and give hundreds "
        "of pieces, as mean-shift does; the others give about a dozen objects",
    )
    add("-k", type=float, help="grid, knn: larger gives larger regions (default: 300)")
    add("--sigma", type=float, metavar="S", help="grid, knn: smoothing in pixels (default: 0.8)")
    add(
        "--min-size",
        type=int,
        metavar="N",
        help="grid, knn, mean-shift: the fewest pixels in a region "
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
    add("--spacing", type=_numbers, metavar="Z,Y,X", help="grid: the size of a voxel")
    add("--neighbors", type=int, metavar="N", help="knn: links per pixel (default: 10)")
    add("--spatial-radius", type=float, metavar="R", help="mean-shift: in pixels (default: 7)")
    add("--range-radius", type=float, metavar="R", help="mean-shift: in colour (default: 6.5)")
    add(
        "--classes",
        type=int,
        metavar="N",
        help="ncut, commute-time: classes (default: 8, 12); kmeans-merge: colours (default: 8)",
    )
    add("--similarity", choices=("adjacency", "cosine"), help="commute-time (default: adjacency)")
    add(
        "--regions",
        type=int,
        metavar="N",
        help="kmeans-merge: regions to keep (default: automatic)",
    )
    add(
        "--data-range",
        type=float,
        metavar="R",
        help="the span of values that counts as 255 grey levels (default: from the data)",
    )


def _add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to segment")
    group.add_argument("--mask", type=Path, metavar="FILE", help="only where this is not 0")
    add = group.add_mutually_exclusive_group().add_argument
    add("--volume", action="store_true", help="all frames of a file, as one volume")
    add("--frame", type=int, metavar="N", help="one frame of a file, counting from 0")
    group.add_argument(
        "--channel-axis",
        type=int,
        metavar="N",
        help="where a .npy or zarr array has its channels (default: last)",
    )


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers with commas between") from None
