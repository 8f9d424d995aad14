"""What each option of `segment` and `segment_graph` means."""

import numpy as np
import pytest
import skimage.color
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fhseg
from reference import fh
from support import assert_canonical, graphs, ks, pictures


@given(graphs(most_nodes=30), ks, st.integers(0, 6), st.sampled_from(["f4", "f8"]))
def test_graphs_equal_the_reference(graph, k, min_size, dtype):
    nodes, edges, weights = graph
    labels = fhseg.segment_graph(
        edges, np.array(weights, dtype), k, n_nodes=nodes, min_size=min_size
    )
    assert np.array_equal(labels, fh.segment(*graph, k, min_size))


def test_weights_keep_their_precision():
    assert fhseg.segment_graph([[0, 1], [2, 3]], [1, 1 + 1e-15], k=1).tolist() == [1, 1, 2, 3]
    assert fhseg.segment_graph([[0, 1]], np.float32([0.1]), k=0.1).tolist() == [1, 2]
    assert fhseg.segment_graph([[0, 1]], [-0.0], k=0).tolist() == [1, 1]


@given(pictures(st.tuples(*[st.integers(1, 4)] * 3, st.integers(1, 2))), ks, st.integers(1, 3))
def test_volumes_equal_the_reference(volume, k, connectivity):
    labels = fhseg.segment(
        volume,
        k,
        sigma=0,
        min_size=0,
        color="euclidean",
        connectivity=connectivity,
        channel_axis=-1,
    )
    edges, weights = fh.grid_graph(volume, connectivity)
    assert np.array_equal(
        labels.flat, fh.segment(labels.size, edges, np.float32(weights).tolist(), k)
    )


def unsmoothed(values, **options):
    return fhseg.segment(values, sigma=0, color="euclidean", data_range=255, **options)


def assert_nearly_same(a, b):
    """Rounding may decide a few pixels."""
    assert fhseg.metrics.variation_of_information(a, b) < 0.01


@pytest.mark.parametrize("sigma", [0.3, 0.8, 3, 40])
def test_smoothing_is_scipys(photo, sigma):
    smooth = ndimage.gaussian_filter(photo.astype(float), (sigma, sigma, 0))
    assert_nearly_same(fhseg.segment(photo, sigma=sigma, color="euclidean"), unsmoothed(smooth))


def test_smoothing_is_normalised_over_unmasked_pixels(photo, rng):
    mask = rng.random(photo.shape[:2]) < 0.8
    sums = ndimage.gaussian_filter(photo * mask[..., None].astype(float), (0.8, 0.8, 0))
    smooth = sums / ndimage.gaussian_filter(mask.astype(float), 0.8)[..., None]
    labels = fhseg.segment(photo, mask=mask, color="euclidean")
    assert_nearly_same(labels, unsmoothed(smooth, mask=mask))


def test_lab_is_cielab_times_2_55(photo):
    lab = ndimage.gaussian_filter(2.55 * skimage.color.rgb2lab(photo), (0.8, 0.8, 0))
    assert_nearly_same(fhseg.segment(photo, color="lab"), unsmoothed(lab))


def test_planes_are_intersected(photo):
    planes = np.stack([fhseg.segment(photo[..., c], min_size=0) for c in range(3)], axis=-1)
    agreement = fhseg.segment(planes, k=0, sigma=0, min_size=0, color="euclidean")
    assert np.array_equal(fhseg.segment(photo, min_size=0), agreement)


def test_many_channels_default_to_euclidean(photo):
    bands = np.concatenate([photo, photo[::-1]], axis=-1)
    expected = fhseg.segment(bands, channel_axis=-1, color="euclidean")
    assert np.array_equal(fhseg.segment(bands, channel_axis=-1), expected)


def test_spacing_stretches_weights_and_only_ratios_matter():
    volume = np.uint8([[[0, 0]], [[10, 10]]])
    options = {"k": 40, "sigma": 0, "min_size": 0, "channel_axis": None, "connectivity": 1}
    assert fhseg.segment(volume, spacing=(4, 2, 2), **options).max() == 1
    assert fhseg.segment(volume, spacing=(0.3, 0.1, 0.1), **options).max() == 2


@pytest.mark.parametrize("function", [fhseg.segment, fhseg.segment_knn])
def test_several_scales_equal_single_ones(photo, function):
    scales = [500, 50, 1200, 50]
    assert np.array_equal(function(photo, scales), [function(photo, k) for k in scales])
    assert function(photo, np.array([300])).shape == (1, *photo.shape[:2])
    assert function(photo, []).shape == (0, *photo.shape[:2])


def test_several_scales_of_a_graph():
    labels = fhseg.segment_graph([[0, 1], [1, 2]], [1, 5], k=[0, 1, 100])
    assert labels.tolist() == [[1, 2, 3], [1, 1, 2], [1, 1, 1]]


def test_a_callable_threshold_can_restate_the_default(photo):
    large = np.tile(photo, (3, 3, 1))
    assert np.array_equal(fhseg.segment(large, tau=lambda sizes: 1 / sizes), fhseg.segment(large))


def test_a_thresholds_exception_reaches_the_caller(photo):
    with pytest.raises(ZeroDivisionError):
        fhseg.segment(photo, tau=lambda sizes: 1 / 0)


@pytest.mark.parametrize("color", ["planes", "euclidean", "lab"])
def test_threads_change_nothing(photo, color):
    large = np.tile(photo, (4, 3, 1))
    labels = fhseg.segment(large, color=color, threads=1)
    assert_canonical(labels, large.shape[:2])
    assert np.bincount(labels.flat)[1:].min() >= 20
    for threads in (2, 3, 7):
        assert np.array_equal(fhseg.segment(large, color=color, threads=threads), labels)


def test_minimum_size_is_inclusive():
    picture = np.zeros((8, 8), np.uint8)
    picture[3:5, 3:5] = 255
    assert [fhseg.segment(picture, 1, sigma=0, min_size=size).max() for size in (4, 5)] == [2, 1]
