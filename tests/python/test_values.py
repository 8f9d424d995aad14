"""The automatic scale: dull, dark and awkward values give the regions of clean ones."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

import fhseg
from fhseg import _core
from fhseg._arrays import as_picture
from reference.spans import span

SQUARES = np.kron(np.arange(1, 17).reshape(4, 4), np.ones((32, 32), int))
RANDOM = np.random.default_rng(0)
TILES = (RANDOM.permutation(16) / 15)[SQUARES - 1] + RANDOM.normal(0, 0.01, SQUARES.shape)
RAMP = np.linspace(1000, 1500, 128) + RANDOM.normal(0, 1, SQUARES.shape)


def on_dask(image, **options):
    return fhseg.dask.segment(da.from_array(image, chunks=50), **options).compute()


ANY_BANDS = {
    "segment": fhseg.segment,
    "euclidean": partial(fhseg.segment, color="euclidean"),
    "dask": on_dask,
    "knn": fhseg.segment_knn,
    "objects": fhseg.segment_objects,
    "ward": lambda image: fhseg.merge_tree(image, cost="ward").cut(),
    "superpixels": partial(fhseg.superpixels, n_regions=20),
}
METHODS = {
    **ANY_BANDS,
    "lab": partial(fhseg.segment, color="lab"),
    "mean_shift": fhseg.mean_shift,
    "ncut": partial(fhseg.multilevel_ncut, n_classes=16),
    "commute_time": partial(fhseg.commute_time, n_classes=16),
    "kmeans_merge": fhseg.kmeans_merge,
    # Smoothing leaves a strip along nodata, through which squares of like brightness would merge.
    "merge_regions": lambda image: fhseg.merge_regions(fhseg.segment(image, sigma=0), image),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def with_value(image, place, value):
    image = image.copy()
    image[place] = value
    return image


def assert_as_clean(method, image, spoilt=np.s_[:0]):
    kept = with_value(np.ones(SQUARES.shape, bool), spoilt, False)

    def covering(labels):
        return fhseg.metrics.covering(labels[kept][None], SQUARES[kept][None])

    assert covering(method(image)) > min(covering(method(TILES)) - 0.08, 0.85)


@each_method
def test_a_hot_pixel_in_a_dark_16_bit_picture(method):
    assert_as_clean(method, with_value((200 + 300 * TILES).astype("u2"), (5, 5), 65535))


@each_method
@pytest.mark.parametrize("nodata", [-9999, -3.4e38])
@pytest.mark.parametrize("place", [(5, 5), np.s_[:10, :10], np.s_[:32]], ids=str)
def test_undeclared_nodata(method, nodata, place):
    assert_as_clean(method, with_value(TILES.astype("f4"), place, nodata), place)


@each_method
def test_small_units(method):
    assert_as_clean(method, TILES * 0.001)


@pytest.mark.parametrize("method", ANY_BANDS.values(), ids=ANY_BANDS)
def test_bands_in_unrelated_units(method):
    assert_as_clean(method, np.dstack([TILES, RAMP]))


@each_method
def test_a_constant_alpha_band_changes_nothing(method, photo):
    rgb = photo * np.uint16(4)
    opaque = np.dstack([rgb, np.full(rgb.shape[:2], 65535, "u2")])
    assert np.array_equal(method(opaque), method(rgb))


@each_method
@pytest.mark.parametrize("form", ["f4", "i8", "times 257", "over 255"])
def test_a_dull_photograph_in_a_usual_range(method, form, photo):
    dull = (40 + photo * (180 / 255)).astype("u1")
    forms = {"times 257": dull * np.uint16(257), "over 255": dull / 255}
    assert np.array_equal(method(forms[form] if form in forms else dull.astype(form)), method(dull))


@pytest.mark.parametrize("name", ["chelsea", "coffee", "rocket"])
def test_a_photograph_prepared_for_a_network(name):
    photo = getattr(skimage.data, name)()
    for prepared in (
        photo / 127.5 - 1,
        (photo / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    ):
        assert 1 / 1.4 < fhseg.segment(prepared).max() / fhseg.segment(photo).max() < 1.4


def test_no_value_is_a_cliff():
    below, above = (fhseg.segment(with_value(TILES, (0, 0), value)) for value in (1.99, 2.01))
    assert np.array_equal(below, above)


def test_a_volume_keeps_organs_of_like_brightness_apart(rng):
    organs = np.zeros((24, 60, 60), int)
    organs[:, 10:50, 5:22], organs[:, 10:50, 22:39], organs[:, 10:50, 39:56] = 1, 2, 3
    scan = np.array([-1000, 60, 110, 20])[organs] + rng.normal(0, 15, organs.shape)
    scan[:, 52:56] = rng.normal(900, 100, (24, 4, 60))

    def distinct(labels):
        return len({np.bincount(labels[organs == organ]).argmax() for organ in (1, 2, 3)})

    labels = fhseg.segment(scan, channel_axis=None)
    assert np.array_equal(labels, fhseg.segment(scan, 10, channel_axis=None))
    assert np.array_equal(labels, on_dask(scan, channel_axis=None))
    assert distinct(labels) == 3
    assert distinct(fhseg.segment(scan, 3000, channel_axis=None)) < 3


def test_an_overlay_is_stretched_over_the_span():
    dark = with_value((200 + 300 * TILES).astype("u2"), (5, 5), 65535)
    low, high = span(dark)
    drawn = fhseg.overlay(np.ones(dark.shape, int), dark)
    assert np.abs(drawn[..., 0] - np.clip((dark - low) / (high - low), 0, 1) * 255).max() <= 0.501


def test_a_range_for_each_band(photo):
    for method in fhseg.segment, on_dask:
        labels = method(photo * [1, 4, 0.5], data_range=[255, 1020, 127.5])
        assert np.array_equal(labels, fhseg.segment(photo))


def test_a_color_conversion_keeps_the_hues(photo):
    tinted = photo * [4, 2, 1] + 0.0
    lows, highs = zip(*(span(band) for band in tinted.T), strict=True)
    shared = fhseg.segment(tinted - min(lows), color="lab", data_range=max(highs) - min(lows))
    assert np.array_equal(fhseg.segment(tinted, color="lab"), shared)


@st.composite
def bands(draw):
    """Pictures of few or many values, with long tails and piles of one value."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = [draw(st.sampled_from(sizes)) for sizes in ([1, 7, 150], [1, 9, 130, 900], [1, 2, 5])]
    values = draw(st.sampled_from([rng.standard_normal, rng.standard_cauchy, rng.random]))(shape)
    values = np.round(values * draw(st.sampled_from([1, 4, 300]))).clip(-30000, 30000)
    for share in draw(st.lists(st.sampled_from([1e-4, 1e-3, 0.3, 0.999]), max_size=3)):
        values[rng.random(shape) < share] = draw(st.sampled_from([-9999, 0, 7, 32767]))
    if draw(st.booleans()):
        values.sort(axis=1)
    mask = rng.random(shape[:2]) < draw(st.sampled_from([0.02, 0.7, 1]))
    mask[0, 0] = True
    return values.astype(
        draw(st.sampled_from(["i2", "f4", "f8"])), draw(st.sampled_from("CF"))
    ), mask


@given(bands(), st.integers(1, 5))
def test_spans_equal_the_plain_rule_however_the_picture_is_cut(picture, parts):
    values, mask = picture
    histograms = [
        _core.block_histograms(as_picture(part, -1, included), (0, 0, 0), mask.size)
        for part, included in zip(*(np.array_split(a, parts) for a in picture), strict=True)
    ]
    found = _core.band_spans(_core.add_histograms(mask.size, histograms))
    assert [(s["low"], s["high"]) for s in found] == [span(band) for band in values[mask].T]


def measurements(seed):
    """Two bands of patches with noise."""
    rng = np.random.default_rng(seed)
    return np.kron(rng.normal(0, 300, (6, 7, 2)), np.ones((12, 12, 1))) + rng.normal(
        0, 9, (72, 84, 2)
    )


@settings(max_examples=40)
@given(st.integers(0, 999), st.floats(-20, 20), st.floats(-1e6, 1e6))
def test_the_units_of_a_band_change_nothing_beyond_rounding(seed, exponent, shift):
    values = measurements(seed)
    other = (values + np.array([0, shift])) * [1, 10**exponent]
    assert fhseg.metrics.rand_index(fhseg.segment(other), fhseg.segment(values)) > 0.9999


@pytest.mark.parametrize("wild", [np.float32(-3.4e38), np.float64(1e300)])
@pytest.mark.parametrize(
    "name", ["segment", "segment_knn", "segment_objects", "mean_shift", "multilevel_ncut"]
)
def test_wild_pixels_count_alike_in_floats_up_to_255_and_up_to_65535(name, wild):
    photo = skimage.data.astronaut()[100:180, 150:270].astype(wild.dtype)
    narrow, wide = (with_value(photo * unit, np.s_[::9, ::7], wild) for unit in (1, 257))
    assert np.array_equal(getattr(fhseg, name)(narrow), getattr(fhseg, name)(wide))


@settings(max_examples=40)
@given(st.integers(0, 999), st.floats(4, 38), st.sampled_from([-1, 1]))
def test_a_wild_pixel_changes_nothing_far_from_it(seed, exponent, sign):
    # A masked column walls the pixel's side off, so that only the scale could reach the other.
    mask = with_value(np.ones((72, 84), bool), np.s_[:, 12:18], False)
    values = with_value(measurements(seed), (5, 5), sign * 10**exponent)
    wild = fhseg.segment(values, mask=mask)[:, 18:]
    tame = fhseg.segment(values, mask=with_value(mask, (5, 5), False))[:, 18:]
    assert fhseg.metrics.rand_index(wild, tame) == 1
