"""Nearest-neighbour graphs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fhseg
from reference import fh
from support import ks, pictures

searches = st.one_of(
    st.sampled_from([1, 3, 10, 40]).map(lambda count: {"n_neighbors": count}),
    st.sampled_from([0, 1, 2.5, 5]).map(lambda radius: {"radius": radius}),
)


def expected(points, k, min_size, n_neighbors=None, radius=None, dtype=float):
    edges, weights = fh.neighbour_graph(points.astype(float), n_neighbors, radius)
    return fh.segment(len(points), edges, np.array(weights, dtype).tolist(), k, min_size)


@given(pictures(st.tuples(st.integers(0, 90), st.integers(1, 5))), ks, st.integers(0, 5), searches)
def test_points_equal_brute_force(points, k, min_size, search):
    labels = fhseg.segment_points(points, k, min_size=min_size, **search)
    assert np.array_equal(labels, expected(points, k, min_size, **search))


@pytest.mark.parametrize("dims", [1, 3, 20])
@pytest.mark.parametrize("search", [{"n_neighbors": 4}, {"n_neighbors": 70}, {"radius": 3}])
def test_a_deep_tree_equals_brute_force(rng, dims, search):
    points = rng.integers(0, {1: 900, 3: 30, 20: 3}[dims], (700, dims))
    labels = fhseg.segment_points(points, 4, min_size=3, **search)
    assert np.array_equal(labels, expected(points, 4, 3, **search))


@pytest.mark.parametrize("kind", ["photo", "noise", "poster", "masked", "bands", "volume"])
@pytest.mark.parametrize("search", [{"n_neighbors": 10}, {"n_neighbors": 2}, {"radius": 9}])
def test_pixels_equal_brute_force(photo, rng, kind, search):
    crop = photo[40:70, 50:87]
    image = {
        "noise": rng.integers(0, 256, crop.shape, np.uint8),
        "poster": crop // 64,
        "bands": np.tile(crop // 4, 4),
        "volume": crop.reshape(5, 6, 37, 3),
    }.get(kind, crop)
    mask = rng.random(image.shape[:-1]) < (0.2 if kind == "masked" else 1)
    labels = fhseg.segment_knn(image, 30, sigma=0, min_size=4, mask=mask, channel_axis=-1, **search)
    points = np.column_stack([np.argwhere(mask), image[mask]])
    assert np.array_equal(labels[mask], expected(points, 30, 4, dtype="f4", **search))


def test_scattered_flowers_become_one_region():
    bed = np.full((60, 60, 3), (30, 140, 40), np.uint8)
    flowers = (np.indices((60, 60)) % 6 < 2).all(axis=0)
    bed[flowers] = (230, 30, 30)
    assert np.array_equal(fhseg.segment_knn(bed, sigma=0, min_size=0) == 1, flowers)
    assert len(np.unique(fhseg.segment(bed, sigma=0, min_size=0)[flowers])) == 100


def test_a_million_duplicates_are_one_region():
    assert fhseg.segment_points(np.ones((10**6, 2)), 0).max() == 1


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.zeros((10**5, 2)), {"radius": 1}, "radius 1 links"),
        ([[0, 0], [1, np.nan]], {}, r"points\[1\]"),
        ([1, 2, 3], {}, r"\(n, d\)"),
        (np.zeros((3, 0)), {}, "no coordinates"),
        ([[0]], {"n_neighbors": 0}, "n_neighbors"),
        ([[0]], {"radius": -1}, "radius"),
    ],
)
def test_bad_points_are_named(points, options, message):
    with pytest.raises(ValueError, match=message):
        fhseg.segment_points(points, 1, **options)
