"""Decides where each input's results go, before anything is written."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._files.drafts import Drafts, Output, remove_dead_drafts
from .._files.names import suffix_of, without_suffix
from .batch import Machine, run_and_report
from .finding import Search, is_folder, is_folder_of_inputs
from .overwrites import check_overwrites, check_replaceable
from .report import UsageError

# The suffixes that each output option allows, with the default first. Results appear in this order.
type Formats = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Job:
    # One file, or with --stack one for each band.
    sources: tuple[Path, ...]
    outputs: dict[str, Output]

    @property
    def name(self) -> str:
        return " + ".join(map(str, self.sources))


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    skipped: list[Job]
    unreadable_folders: int

    def run(self, work: Callable[[Job, Drafts, Machine], str], args: argparse.Namespace) -> int:
        """Does the jobs, and gives the exit status."""
        for folder in {o.path.parent for job in self.skipped for o in job.outputs.values()}:
            remove_dead_drafts(folder)
        with Drafts() as drafts:
            failures = run_and_report(
                self.jobs,
                lambda job, machine: work(job, drafts, machine),
                args.threads,
                args.memory,
                args.quiet,
                len(self.skipped),
            )
        return 1 if failures or self.unreadable_folders else 0


def plan_jobs(
    args: argparse.Namespace,
    options: Sequence[str],
    formats_for: Callable[[Path], Formats],
    other_suffixes: Collection[str] = (),
) -> Plan:
    """`options` are the command's output options, and `other_suffixes` its inputs but rasters."""
    targets = {option: getattr(args, option) for option in options if getattr(args, option)}
    if "output" not in targets:
        raise UsageError("--output must not be empty")
    is_single = args.stack or (len(args.inputs) == 1 and not is_folder_of_inputs(args.inputs[0]))
    folders = {
        option: Path(target).resolve()
        for option, target in targets.items()
        if not is_single or _ends_like_a_folder(target) or is_folder(Path(target))
    }
    search = Search(other_suffixes, list(folders.values()))
    named = _names(args.inputs, search)
    if args.stack:
        named = [(tuple(source for (source,), _ in named), named[0][1])]

    def output(option: str, source: Path, name: Path) -> Output:
        allowed = formats_for(source).get(option)
        if not allowed:
            raise UsageError(f"--{option} does not apply to {source}")
        chosen = f".{args.format}" if option == "output" and args.format else None
        path, suffix = Path(targets[option]), chosen or allowed[0]
        if option in folders:
            _check_folder(option, targets[option], allowed, is_single)
            path /= f"{name}{suffix}"
        else:
            suffix = suffix_of(path) or suffix
        if suffix not in allowed:
            raise UsageError(f"{path}: --{option} must end in one of {', '.join(allowed)}")
        if chosen and chosen not in suffix:
            raise UsageError(f"--format {args.format} contradicts the name {path}")
        return Output(path, suffix)

    jobs = [
        Job(sources, {option: output(option, sources[0], name) for option in targets})
        for sources, name in named
    ]
    check_overwrites([(job.sources, job.outputs) for job in jobs], args.mask)
    plan = Plan([], [], search.failures)
    for job in jobs:
        is_done = args.skip_existing and all(o.path.exists() for o in job.outputs.values())
        (plan.skipped if is_done else plan.jobs).append(job)
        # The user did not type these names, so may not know that they are taken.
        for option in () if is_done else folders:
            check_replaceable(job.outputs[option])
    return plan


def _ends_like_a_folder(target: str) -> bool:
    return target.endswith(("/", os.sep))


def _check_folder(option: str, target: str, allowed: Sequence[str], is_single: bool) -> None:
    path = Path(target)
    if path.exists() and not is_folder(path):
        hint = "" if is_single else ". To take the inputs as the bands of one picture, pass --stack"
        raise UsageError(f"--{option} must name a folder, but {target} is a file{hint}")
    if suffix_of(path) in allowed and not _ends_like_a_folder(target):
        if is_single:
            raise UsageError(f"{target} exists, and is a folder rather than a result to replace")
        raise UsageError(
            f"--{option} {target} names one file, but there are several inputs: name a folder, "
            "or pass --stack if they are the bands of one picture"
        )


def _names(inputs: list[Path], search: Search) -> list[tuple[tuple[Path, ...], Path]]:
    """Each input file, and its results' name within an output folder, without their suffix."""
    found: dict[tuple[Path, Path], tuple[Path, Path]] = {}
    for path in inputs:
        if not is_folder_of_inputs(path):
            pairs = [(path, Path(path.resolve().name if path.name in ("", "..") else path.name))]
        elif path.resolve() in search.avoid:
            raise UsageError(
                f"{path} holds the inputs: results there would overwrite them or be taken for them"
            )
        elif not (pairs := [(file, file.relative_to(path)) for file in search.files(path)]):
            raise UsageError(f"{path} holds no images")
        found.update({(source.absolute(), name): (source, name) for source, name in pairs})
    # a.png beside a.jpg keep their suffixes. Case is ignored, as some file systems do.
    stems = Counter(str(without_suffix(name)).casefold() for _, name in found.values())
    is_shared = {
        name: stems[str(without_suffix(name)).casefold()] > 1 for _, name in found.values()
    }
    return [
        ((source,), name if is_shared[name] else without_suffix(name))
        for source, name in found.values()
    ]
