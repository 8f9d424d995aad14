"""The paper's definitions, and its algorithm."""

import itertools
import math

import numpy as np

from support import numbered


def internal(members, edges, weights):
    """Int: the least weight at which the members are connected. None if they never are."""
    reached, heaviest = {min(members)}, 0
    while reached != members:
        leaving = [
            (weight, a, b)
            for (a, b), weight in zip(edges, weights, strict=True)
            if {a, b} <= members and (a in reached) != (b in reached)
        ]
        if not leaving:
            return None
        weight, a, b = min(leaving)
        reached, heaviest = reached | {a, b}, max(heaviest, weight)
    return heaviest


def difference(first, second, edges, weights):
    """Dif: the lightest edge between two components."""
    pairs = zip(edges, weights, strict=True)
    return min(
        (w for edge, w in pairs if first & set(edge) and second & set(edge)), default=math.inf
    )


def has_boundary(first, second, edges, weights, tau):
    """The predicate D."""
    limit = min(internal(part, edges, weights) + tau(part) for part in (first, second))
    return difference(first, second, edges, weights) > limit


def is_too_fine(parts, edges, weights, tau):
    pairs = itertools.combinations(parts, 2)
    return not all(has_boundary(a, b, edges, weights, tau) for a, b in pairs)


def is_too_coarse(parts, edges, weights, tau):
    """Whether some proper refinement into connected parts is not too fine."""

    def splits(members):
        if not members:
            yield []
            return
        first, *rest = sorted(members)
        for size in range(len(rest) + 1):
            for others in itertools.combinations(rest, size):
                if internal(part := {first, *others}, edges, weights) is not None:
                    yield from ([part, *more] for more in splits(members - part))

    refinements = (list(itertools.chain(*c)) for c in itertools.product(*map(splits, parts)))
    return any(len(r) > len(parts) and not is_too_fine(r, edges, weights, tau) for r in refinements)


def parts_of(labels):
    flat = np.ravel(labels)
    return [set(np.flatnonzero(flat == label).tolist()) for label in np.unique(flat)]


def segment(nodes, edges, weights, k, min_size=0, accepts=lambda w, a, b: w <= min(a, b)):
    """Edges of equal weight are taken in their given order."""
    names, limits = np.arange(nodes), np.full(nodes, float(k))
    ordered = [(*edges[i], weights[i]) for i in np.argsort(weights, kind="stable")]
    sizes = np.ones(nodes, int)
    for is_sweep in (False, True):
        for a, b, weight in ordered:
            a, b = names[a], names[b]
            is_small = min(sizes[a], sizes[b]) < min_size
            if a != b and (is_small if is_sweep else accepts(weight, limits[a], limits[b])):
                names[names == b] = a
                sizes[a] += sizes[b]
                limits[a] = weight + k / sizes[a]
    return numbered(names + 1)


def grid_graph(values, connectivity=None):
    """The edges and Euclidean weights of an array whose last axis is its channels."""
    shape, edges, weights = values.shape[:-1], [], []
    for a, b in itertools.combinations(enumerate(np.ndindex(shape)), 2):
        steps = np.abs(np.subtract(a[1], b[1]))
        if steps.max() == 1 and steps.sum() <= (connectivity or len(shape)):
            edges.append((a[0], b[0]))
            weights.append(math.dist(values[a[1]].tolist(), values[b[1]].tolist()))
    return edges, weights


def neighbour_graph(points, count=None, radius=None):
    """By brute force, with ties to the lower index."""
    edges = set()
    for index, point in enumerate(points):
        distances = np.sqrt(((points - point) ** 2).sum(axis=1))
        others = [i for i in np.argsort(distances, kind="stable") if i != index]
        chosen = others[:count] if radius is None else [i for i in others if distances[i] <= radius]
        edges.update((min(index, i), max(index, i), distances[i]) for i in chosen)
    return [edge[:2] for edge in sorted(edges)], [edge[2] for edge in sorted(edges)]
