"""Which function each ``--method`` calls, and which options it takes."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import commute_time, kmeans_merge, mean_shift, multilevel_ncut, segment, segment_knn
from .._arrays import Labels
from .._files.raster import Raster
from .report import UsageError

_GRAPH = {"k": "k", "sigma": "sigma", "min_size": "min_size"}

# Each method's function, and its parameter for each option.
METHODS: dict[str, tuple[Callable[..., Labels], dict[str, str]]] = {
    "grid": (segment, _GRAPH | {name: name for name in ("color", "connectivity", "spacing")}),
    "knn": (segment_knn, _GRAPH | {"neighbors": "n_neighbors"}),
    "mean-shift": (
        mean_shift,
        {name: name for name in ("min_size", "spatial_radius", "range_radius")},
    ),
    "ncut": (multilevel_ncut, {"classes": "n_classes"}),
    "commute-time": (commute_time, {"classes": "n_classes", "similarity": "similarity"}),
    "kmeans-merge": (kmeans_merge, {"classes": "n_colors", "regions": "n_regions"}),
}


@dataclass(frozen=True)
class Method:
    function: Callable[..., Labels]
    options: dict[str, Any]

    def __call__(self, raster: Raster, threads: int | None) -> Labels:
        return self.function(
            raster.pixels, mask=raster.mask, channel_axis=-1, threads=threads, **self.options
        )


def choose_method(args: argparse.Namespace, is_volume: bool = False) -> Method:
    """The method with its options, which are checked before any file is read."""
    function, parameters = METHODS[args.method]
    known = {option for _, options in METHODS.values() for option in options}
    given = {option for option in known if getattr(args, option) is not None}
    for option in sorted(given - parameters.keys()):
        flag = "-k" if option == "k" else "--" + option.replace("_", "-")
        raise UsageError(f"{flag} does not apply to --method {args.method}")
    if is_volume and function not in (segment, segment_knn):
        raise UsageError(f"--volume does not apply to --method {args.method}")
    options = {parameters[option]: getattr(args, option) for option in given}
    method = Method(function, options | {"data_range": args.data_range})
    try:
        method(Raster(np.zeros((1,) * (3 + is_volume), np.uint8)), args.threads)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return method
