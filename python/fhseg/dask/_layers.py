"""Collects tasks into a dask array, and reads the inputs more than once."""

import itertools
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import dask.core
import numpy as np
from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import DataNode, Task, TaskRef

from ._chunks import Index

type Key = tuple[Any, ...]


class Layers:
    """A growing task graph on top of some input arrays."""

    def __init__(self, inputs: Sequence[da.Array]) -> None:
        self.input_keys = [
            {key[1:]: key for key in dask.core.flatten(array.__dask_keys__())} for array in inputs
        ]
        self.layers: dict[str, Any] = {}
        self.dependencies: dict[str, set[str]] = {}
        self.tasks: dict[Any, Any] = {}
        self.token = uuid.uuid4().hex
        self.serial = itertools.count()
        # A crop's graph still holds all the tasks of the array that it was cut from.
        wanted = {key for keys in self.input_keys for key in keys.values()}
        self.input_layers, self.sources = _cull(
            HighLevelGraph.merge(*map(_layered, inputs)), wanted
        )
        for layer in self.input_layers:
            self.tasks = dict(layer)
            self._close_layer(layer.annotations)

    def add(self, function: Callable[..., Any], constants: Sequence[Any], *arguments: Any) -> Key:
        """A task for `function(*constants, *arguments)`. Keys among the arguments are looked up."""
        key = self._new_key(function.__name__)
        self.tasks[key] = (partial(function, *constants), *arguments)
        return key

    def read(self, after: Key | None) -> list[dict[Index, Key]]:
        """The key of each input's chunks. With `after`, these are copies of the inputs' tasks that
        start once that task is done. Otherwise dask would keep a whole raster in memory from one
        pass to the next, and its own `bind` leaves such copies reading the originals."""
        if after is None:
            return self.input_keys
        self._close_layer()
        sources = self.sources
        nodes = (item for layer in self.input_layers for item in layer.items())
        copies = {
            key: self._new_key("reread") for key, n in nodes if _is_work(key, n, sources[key])
        }
        for layer in self.input_layers:
            originals = {copies[key]: key for key in layer if key in copies}
            for copy, key in originals.items():
                needs = list(sources[key])
                refs = [TaskRef(copies.get(source, source)) for source in needs]
                gate = [] if any(source in copies for source in needs) else [TaskRef(after)]
                evaluate = partial(_evaluate, key, layer[key], needs)
                self.tasks[copy] = Task(copy, evaluate, *refs, *gate)
            self._close_layer(_for_copies(layer.annotations or {}, originals))
        return [{i: copies.get(key, key) for i, key in keys.items()} for keys in self.input_keys]

    def array(self, chunks: Sequence[Sequence[int]], blocks: Mapping[Index, Key]) -> da.Array:
        """The `int32` array whose chunks these tasks give."""
        shape = [sum(sizes) for sizes in chunks]
        # Rebuilding a stand-in is the one public way that works with and without query planning.
        # Its own tasks never run, and the token gives it a name of its own.
        blank = da.empty(tuple(shape), chunks=tuple(chunks), dtype=np.int32)
        stand_in = blank.map_blocks(
            max, self.token, name=f"fhseg-labels-{self.token}", meta=np.empty(0, "i4")
        )
        keys = list(dask.core.flatten(stand_in.__dask_keys__()))
        for key in keys:
            self.tasks[key] = self.tasks.pop(blocks[key[1:]])
        self._close_layer(name=keys[0][0])
        rebuild, arguments = stand_in.__dask_postpersist__()
        return rebuild(_Graph(self.layers, self.dependencies), *arguments)  # type: ignore[no-any-return]

    def _new_key(self, kind: str) -> Key:
        return f"fhseg-{kind}-{self.token}", next(self.serial)

    def _close_layer(self, annotations: Mapping[str, Any] | None = None, name: str = "") -> None:
        if self.tasks:
            name = name or f"fhseg-{len(self.layers)}-{self.token}"
            self.dependencies[name] = set(list(self.layers)[-1:])
            self.layers[name], self.tasks = MaterializedLayer(self.tasks, annotations), {}


class _Graph(HighLevelGraph):
    def __dask_tokenize__(self) -> list[str]:
        """The layers' names tell graphs apart. Hashing the tasks would read the inputs' data."""
        return list(self.layers)


def _cull(graph: HighLevelGraph, wanted: set[Any]) -> tuple[list[Layer], dict[Any, set[Any]]]:
    """What the wanted keys need of each layer, earliest first, and the keys each task reads."""
    layers, known = [], graph.get_all_external_keys()
    sources: dict[Any, set[Any]] = {}
    for name in dask.core.toposort(graph.dependencies, dependencies=graph.dependencies)[::-1]:
        layer, reads = graph.layers[name].cull(wanted, known)
        if reads:
            layers.append(layer)
            sources.update(reads)
            wanted = wanted.union(*reads.values()) - reads.keys()
    return layers[::-1], sources


def _layered(array: da.Array) -> HighLevelGraph:
    graph = array.__dask_graph__()
    if isinstance(graph, HighLevelGraph):
        return graph
    return HighLevelGraph.from_collections(uuid.uuid4().hex, graph)


def _is_work(key: Any, node: Any, sources: set[Any]) -> bool:
    """Whether a node computes something, and is not a value that exists here or on a cluster."""
    return key not in sources and bool(sources or dask.core.istask(node))


def _evaluate(key: Any, node: Any, sources: Sequence[Any], *values: Any) -> Any:
    """Runs a task in any of dask's notations. A value beyond the sources' was only waited for."""
    known = {source: DataNode(source, v) for source, v in zip(sources, values, strict=False)}
    return dask.core.get({**known, key: node}, [key])[0]


def _for_copies(annotations: Mapping[str, Any], originals: dict[Key, Any]) -> dict[str, Any]:
    """An annotation may be a function of a task's key, and then gets the original's."""
    return {
        name: {copy: value(key) for copy, key in originals.items()}.get
        if callable(value)
        else value
        for name, value in annotations.items()
    }
