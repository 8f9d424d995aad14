"""Decides where each input's results go, before anything is written."""

import argparse
import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .._files.reading import is_zarr
from .._files.writing import LABEL_SUFFIXES, PICTURE_SUFFIXES
from .batch import find_files
from .report import UsageError

# The labels come last, so that they are the last to appear.
_KINDS = ("overlay", "mean", "colorize", "stats", "output")
_FLAT_SUFFIXES = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Output:
    path: Path
    # Stands for the format, also where the path has no suffix.
    suffix: str


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: dict[str, Output]


def plan_jobs(args: argparse.Namespace) -> list[Job]:
    targets = {kind: getattr(args, kind) for kind in _KINDS if getattr(args, kind) is not None}
    is_single = len(args.inputs) == 1 and not _is_folder(args.inputs[0])
    folders = {
        kind: Path(target).resolve()
        for kind, target in targets.items()
        if not is_single or target.endswith(("/", os.sep)) or _is_folder(Path(target))
    }
    for kind, folder in folders.items():
        if folder.exists() and not _is_folder(folder):
            raise UsageError(f"--{kind} must name a folder, but {targets[kind]} is a file")

    def output(kind: str, name: Path) -> Output:
        suffix = _default_suffix(kind, args)
        if kind in folders:
            return Output(Path(targets[kind], f"{name}{suffix}"), suffix)
        path = Path(targets[kind])
        return Output(path, path.suffix.lower() or suffix)

    names = _names(args.inputs, list(folders.values()))
    jobs = [Job(source, {kind: output(kind, name) for kind in targets}) for source, name in names]
    for kind, planned in jobs[0].outputs.items():
        _check_format(kind, planned, args)
    _check_overwrites(jobs, args.mask)
    return jobs


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def _default_suffix(kind: str, args: argparse.Namespace) -> str:
    if kind == "output":
        return f".{args.format or 'tif'}"
    return ".csv" if kind == "stats" else ".tif" if args.volume else ".png"


def _names(inputs: list[Path], output_folders: list[Path]) -> list[tuple[Path, Path]]:
    """Each input file, and its results' name within an output folder, without their suffix."""
    found: dict[tuple[Path, Path], tuple[Path, Path]] = {}
    for path in inputs:
        if not _is_folder(path):
            pairs = [(path, Path(path.name))]
        elif path.resolve() in output_folders:
            raise UsageError(
                f"{path} holds the inputs: results there would overwrite them or be taken for them"
            )
        elif not (
            pairs := [(f, f.relative_to(path)) for f in find_files(path, avoid=output_folders)]
        ):
            raise UsageError(f"{path} holds no images")
        found.update({(source.absolute(), name): (source, name) for source, name in pairs})
    # a.png beside a.jpg keep their suffixes. Case is ignored, as some file systems do.
    stems = Counter(str(name.with_suffix("")).casefold() for _, name in found.values())
    return [
        (source, name if stems[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix(""))
        for source, name in found.values()
    ]


def _check_format(kind: str, output: Output, args: argparse.Namespace) -> None:
    allowed = {"output": LABEL_SUFFIXES, "stats": (".csv", ".txt")}.get(kind, PICTURE_SUFFIXES)
    if args.volume:
        allowed = tuple(suffix for suffix in allowed if suffix not in _FLAT_SUFFIXES)
    if output.suffix not in allowed:
        what = "a volume's " if args.volume else ""
        raise UsageError(f"{output.path}: {what}--{kind} must end in one of {', '.join(allowed)}")
    if kind == "output" and args.format and not output.suffix.startswith(f".{args.format}"):
        raise UsageError(f"--format {args.format} contradicts the name {output.path}")


def _identity(path: Path) -> object:
    """Equal for two names of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _check_overwrites(jobs: list[Job], mask: Path | None) -> None:
    inputs = [job.source for job in jobs] + ([mask] if mask else [])
    taken = {_identity(path): f"the input {path}" for path in inputs}
    stores = [path.resolve() for path in inputs if path.is_dir()]
    for job in jobs:
        for kind, output in job.outputs.items():
            path, identity = output.path, _identity(output.path)
            if identity in taken:
                raise UsageError(f"{path}, from {job.source}, would overwrite {taken[identity]}")
            taken[identity] = f"the --{kind} from {job.source}"
            if any(
                path.resolve().is_relative_to(s) or s.is_relative_to(path.resolve()) for s in stores
            ):
                raise UsageError(f"{path} would overwrite part of an input")
            if path.exists() and not (
                _is_array(path) if output.suffix == ".zarr" else path.is_file()
            ):
                raise UsageError(f"{path} exists, and is not a {output.suffix} file to replace")


def _is_array(path: Path) -> bool:
    """Whether a folder is one zarr array, rather than a group that may hold much else."""
    metadata = path / "zarr.json"
    if metadata.is_file():
        return bool(json.loads(metadata.read_text()).get("node_type") == "array")
    return (path / ".zarray").is_file()
