"""The paper's results, through the public interface, against its definitions."""

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import fhseg
from fhseg.cli.demo import figure_one
from reference import fh
from support import graphs, ks, pictures, plane_shapes, same_partition

TABLE = np.array([0.5, 1, 0, 2, 0.25])
# Each threshold as an argument, and as a function of a component's size.
thresholds = st.sampled_from(
    [
        (None, lambda k, size: k / size),
        (lambda sizes: sizes**-0.5, lambda k, size: k * size**-0.5),
        (lambda sizes: TABLE[sizes % 5], lambda k, size: k * TABLE[size % 5]),
    ]
)


def segment_graph(graph, k, tau=None):
    nodes, edges, weights = graph
    return fhseg.segment_graph(edges, weights, k, n_nodes=nodes, tau=tau)


@given(graphs(), ks, thresholds)
def test_a_graph_is_not_too_fine(graph, k, threshold):
    parts = fh.parts_of(segment_graph(graph, k, threshold[0]))
    assert not fh.is_too_fine(parts, *graph[1:], lambda part: threshold[1](k, len(part)))


@settings(max_examples=5 * settings.default.max_examples)
@given(graphs(most_nodes=7), ks, thresholds)
def test_a_graph_is_not_too_coarse(graph, k, threshold):
    parts = fh.parts_of(segment_graph(graph, k, threshold[0]))
    assert not fh.is_too_coarse(parts, *graph[1:], lambda part: threshold[1](k, len(part)))


@given(graphs(), ks, thresholds, st.randoms())
def test_the_order_of_edges_does_not_matter(graph, k, threshold, random):
    nodes, edges, weights = graph
    order = random.sample(range(len(edges)), len(edges))
    shuffled = [edges[i][:: random.choice([1, -1])] for i in order], [weights[i] for i in order]
    expected = segment_graph(graph, k, threshold[0])
    assert np.array_equal(segment_graph((nodes, *shuffled), k, threshold[0]), expected)


def grid_case(picture, k, connectivity, tau):
    labels = fhseg.segment(picture, k, sigma=0, min_size=0, connectivity=connectivity, tau=tau)
    sides, _ = fh.grid_graph(picture[..., np.newaxis], connectivity=1)

    def threshold(part):
        perimeter = 4 * len(part) - 2 * sum(set(side) <= part for side in sides)
        return k / len(part) if tau is None else k * (perimeter / (4 * len(part)))

    return fh.parts_of(labels), *fh.grid_graph(picture[..., np.newaxis], connectivity), threshold


connectivities, grid_taus = st.sampled_from([1, 2]), st.sampled_from([None, "perimeter"])


@given(pictures(plane_shapes(5)), ks, connectivities, grid_taus)
def test_a_picture_is_not_too_fine(picture, k, connectivity, tau):
    assert not fh.is_too_fine(*grid_case(picture, k, connectivity, tau))


@given(pictures(st.just((2, 3))), ks, connectivities, grid_taus)
def test_a_picture_is_not_too_coarse(picture, k, connectivity, tau):
    assert not fh.is_too_coarse(*grid_case(picture, k, connectivity, tau))


@given(
    pictures(plane_shapes(9).map(lambda shape: (*shape, 3))),
    ks,
    st.sampled_from(["planes", "euclidean", "lab"]),
    grid_taus,
    st.sampled_from([np.flipud, np.fliplr, lambda array: array.swapaxes(0, 1)]),
)
def test_flipping_and_transposing_do_not_matter(picture, k, color, tau, turn):
    options = {"sigma": 0, "min_size": 0, "color": color, "tau": tau}
    turned = fhseg.segment(turn(picture), k, **options)
    assert same_partition(turned, turn(fhseg.segment(picture, k, **options)))


@pytest.mark.parametrize(
    ("broken_predicate", "check"),
    [
        (lambda weight, a, b: weight < min(a, b), fh.is_too_fine),
        (lambda weight, a, b: weight <= max(a, b), fh.is_too_coarse),
    ],
    ids=["strict", "either side accepts"],
)
def test_the_checks_catch_a_broken_algorithm(broken_predicate, check):
    def is_caught(case):
        graph, k = case
        parts = fh.parts_of(fh.segment(*graph, k, accepts=broken_predicate))
        return check(parts, *graph[1:], lambda part: k / len(part))

    assert is_caught(find(st.tuples(graphs(most_nodes=5), ks), is_caught))


def test_figure_one_has_its_three_areas_as_the_largest_regions():
    labels = fhseg.segment(figure_one(), k=300, sigma=0.8, min_size=0)
    areas = np.full(labels.shape, 2)
    areas[:, :160], areas[60:180, 200:280] = 1, 3
    for area, label in zip((1, 2, 3), np.argsort(-np.bincount(labels.flat))[:3], strict=True):
        region, wanted = labels == label, areas == area
        assert (region & wanted).sum() / (region | wanted).sum() > 0.7
