"""Strategies and helpers that several test modules share."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

ks = st.sampled_from([0, 0.5, 1, 2, 3, 6, 20, 100])


@st.composite
def graphs(draw, most_nodes=12):
    """Nodes, edges and weights. Few weights make ties common."""
    nodes = draw(st.integers(1, most_nodes))
    edge = st.tuples(st.integers(0, nodes - 1), st.integers(0, nodes - 1))
    edges = draw(st.lists(edge, min_size=nodes - 1, max_size=3 * nodes))
    weight = st.sampled_from([0, 0.5, 1, 2, 3, 5])
    return nodes, edges, draw(st.lists(weight, min_size=len(edges), max_size=len(edges)))


def pictures(shapes):
    """`uint8` arrays of few or many levels."""
    return st.sampled_from([1, 4, 30, 255]).flatmap(
        lambda top: arrays(np.uint8, shapes, elements=st.integers(0, top), fill=st.nothing())
    )


def plane_shapes(most=8):
    return st.tuples(st.integers(1, most), st.integers(1, most))


def numbered(names):
    """Renumbers from 1 by first appearance in C order. 0 stays 0."""
    numbers = {0: 0}
    flat = [numbers.setdefault(name, len(numbers)) for name in np.ravel(names).tolist()]
    return np.array(flat, np.int32).reshape(np.shape(names))


def same_partition(a, b):
    return np.array_equal(numbered(np.add(a, 1)), numbered(np.add(b, 1)))


def assert_canonical(labels, shape):
    assert labels.dtype == np.int32
    assert labels.shape == shape
    assert np.array_equal(labels, numbered(labels))
