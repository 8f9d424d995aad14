"""Merge trees, whole objects and superpixels."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import skimage.measure
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster import hierarchy
from skimage.segmentation import slic

import fhseg
from reference import trees
from support import assert_canonical, numbered

ROOT = Path(__file__).parents[2]
each_cost = pytest.mark.parametrize("cost", ["fitted", "ward"])


def pieces(labels):
    return skimage.measure.label(labels, connectivity=1).max(initial=0)


def nests(fine, coarse):
    return len(np.unique(np.stack([fine.ravel(), coarse.ravel()]), axis=1).T) == len(
        np.unique(fine)
    )


@st.composite
def subjects(draw):
    """A small picture or volume, the options to merge it with, and its unmasked pixels."""
    sides = st.sampled_from([1, 2, 5, 19, 40])
    shape = draw(st.tuples(sides, sides) | st.tuples(*[st.integers(1, 7)] * 3))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    top, bands = draw(st.sampled_from([1, 4, 256])), draw(st.sampled_from([1, 2, 3, 5]))
    mask = rng.random(shape) < draw(st.sampled_from([0, 0.5, 0.9, 1, 1]))
    options = {
        "mask": mask,
        "channel_axis": -1,
        "cost": draw(st.sampled_from(["auto", "ward"])),
        "spacing": draw(st.sampled_from([None, (4, 1, 0.5)[: len(shape)]])),
    }
    return rng.integers(top, size=(*shape, bands), dtype=np.uint8), options, mask


@given(subjects())
def test_cuts_nest_and_are_connected_with_the_nearest_count(subject):
    image, options, mask = subject
    tree = fhseg.merge_tree(image, **options)
    counts = [10**9, 30, 7, 2, 1]
    cuts = tree.cut(counts)
    assert np.array_equal(cuts[0], tree.leaves)
    for count, labels, finer in zip(counts, cuts, [cuts[0], *cuts[:-1]], strict=True):
        assert_canonical(labels, mask.shape)
        assert np.array_equal(labels > 0, mask)
        assert pieces(labels) == labels.max() == np.clip(count, pieces(mask), tree.leaves.max())
        assert nests(finer, labels)
    assert np.array_equal(fhseg.segment_objects(image, **options), tree.cut(level=0.5))
    assert np.array_equal(fhseg.segment_objects(image, 7, **options), cuts[2])


@given(subjects(), st.sampled_from([1, 2, 5, 40, 300, 10**12]))
def test_superpixels_are_connected_with_the_nearest_count(subject, count):
    image, options, mask = subject
    labels = fhseg.superpixels(image, count, **options)
    assert_canonical(labels, mask.shape)
    assert np.array_equal(labels > 0, mask)
    assert pieces(labels) == labels.max() == np.clip(count, pieces(mask), mask.sum())


@given(subjects(), st.floats(0, 0.99))
def test_contours_are_the_borders_of_each_cut(subject, level):
    image, options, mask = subject
    tree = fhseg.merge_tree(image, **options)
    labels, expected = tree.cut(level=level), np.zeros(mask.shape, bool)
    for axis in range(mask.ndim):
        along, marks = np.moveaxis(labels, axis, 0), np.moveaxis(expected, axis, 0)
        marks[:-1] |= (along[:-1] != along[1:]) & (along[:-1] > 0) & (along[1:] > 0)
    assert tree.contours().dtype == np.float32
    assert np.array_equal(tree.contours().astype(float) > level, expected)


@each_cost
def test_scipy_cuts_the_linkage_as_the_tree_does(cost, photo):
    mask = np.ones(photo.shape[:2], bool)
    mask[:, 100] = False
    tree = fhseg.merge_tree(photo, cost=cost, mask=mask)
    assert hierarchy.is_valid_linkage(tree.linkage)
    assert hierarchy.is_monotonic(tree.linkage)
    assert hierarchy.to_tree(tree.linkage).count == tree.leaves.max()
    for level in 0.05, 0.3, 0.5, 0.9:
        clusters = np.r_[0, hierarchy.fcluster(tree.linkage, level, "distance")]
        assert np.array_equal(numbered(clusters[tree.leaves]), tree.cut(level=level))


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([(7, 9), (1, 30), (3, 4, 5)]))
def test_the_unfitted_tree_equals_a_naive_mergers(seed, shape):
    rng = np.random.default_rng(seed)
    image = rng.uniform(0, 255, (*shape, 2)).astype("f4")
    leaves = numbered(rng.integers(1, 15, size=shape))
    tree = fhseg.merge_tree(image, leaves, channel_axis=-1, data_range=255)
    for expected in trees.ward_history(leaves, image):
        assert np.array_equal(tree.cut(expected.max()), expected)


def test_each_fitted_merge_is_the_cheapest_by_a_plain_network(photo):
    fitting = runpy.run_path(ROOT / "scripts/fit_cost.py")
    network = np.loadtxt(fitting["WEIGHTS"], "f4").ravel()
    scene, tree = fitting["scene_of"](fitting["Photo"](photo, [])), fhseg.merge_tree(photo)
    (joins, pairs), features = scene.examples(network)
    features = features.reshape(len(pairs) // 2, -1)
    # Of two regions with equal areas, either may have been taken for the smaller.
    prices = np.where(features[:, 16] == features[:, 48], np.nan, trees.log_odds(network, features))
    excess = trees.excess_prices(tree.leaves.max() + 1, joins, pairs, prices)
    assert np.nanmax(excess) < 1e-3
    assert np.isnan(excess).mean() < 0.2
    assert np.array_equal(np.sort(joins.reshape(-1, 2)) - 1, tree.linkage[:, :2])


def patchwork(rng, shape=(96, 128)):
    """Noisy patches of color, and their labels."""
    seeds = rng.random((6, 2)) * shape
    truth = ((np.indices(shape)[..., None] - seeds.T[:, None, None]) ** 2).sum(0).argmin(-1)
    colors = 40 + 170 * np.array([*np.ndindex(2, 2, 2)])[rng.permutation(8)]
    return (colors[truth] + rng.normal(0, 8, (*shape, 3))).clip(0, 255).astype("u1"), truth + 1


def test_the_fitting_script_learns_to_part_patches(rng):
    fitting = runpy.run_path(ROOT / "scripts/fit_cost.py")
    photos = [fitting["Photo"](pixels, [truth]) for pixels, truth in map(patchwork, [rng] * 4)]
    teachers = [fitting["Teacher"](v) for p in photos[1:] for v in fitting["variants"](p, rng)]
    samples = [teacher.examples(fitting["first_guess"](), rng) for teacher in teachers]
    network, scenes = fitting["fit"](samples, 300, rng), [fitting["scene_of"](photos[0])]
    assert fitting["score"](photos[:1], scenes, network)["covering"] > 0.9


@each_cost
@pytest.mark.parametrize("shape", [(96, 128), (900, 1300)])
def test_patches_are_found_to_the_pixel_at_any_size(cost, shape, rng):
    image, truth = patchwork(rng, shape)
    labels = fhseg.segment_objects(image, 6, cost=cost)
    assert fhseg.metrics.covering(labels, truth) > 0.99
    assert fhseg.metrics.covering(fhseg.segment_objects(image, cost=cost), truth) > 0.95


@each_cost
def test_a_cut_by_count_finds_a_small_bright_thing_in_texture(cost):
    grass = skimage.data.grass()[:320, :480, None] * np.array([0.4, 0.8, 0.3])
    is_flower = np.hypot(*(np.indices((320, 480)) - np.array([200, 130])[:, None, None])) < 9
    grass[is_flower] = 255, 130, 0
    labels = fhseg.segment_objects(grass.astype("u1"), 4, cost=cost)
    found = labels == labels[200, 130]
    assert (found & is_flower).sum() > 0.8 * (found | is_flower).sum()


def test_a_larger_copy_of_a_photograph_has_the_same_objects():
    photo = Image.fromarray(skimage.data.rocket()).resize((480, 320))
    larger = fhseg.segment_objects(np.asarray(photo.resize((1440, 960))))
    assert fhseg.metrics.rand_index(larger[1::3, 1::3], fhseg.segment_objects(photo)) > 0.85


@each_cost
def test_superpixels_are_even_and_purer_than_slics(cost):
    photo = skimage.data.coffee()
    ours, theirs = fhseg.superpixels(photo, 200, cost=cost), slic(photo, 250)
    assert np.bincount(ours.ravel()).max() < 0.05 * ours.size

    def error(labels):
        return np.mean((fhseg.mean_image(labels, photo) - photo.astype(float)) ** 2)

    assert theirs.max() > 150
    assert error(ours) < error(theirs)


@pytest.mark.parametrize("shape", [(200, 300), (1, 5000), (20, 30, 40)])
def test_a_flat_image_is_one_object_and_even_superpixels(shape):
    flat = np.full(shape, 7.0)
    assert fhseg.segment_objects(flat, channel_axis=None).max() == 1
    areas = np.bincount(fhseg.superpixels(flat, 24, channel_axis=None).ravel())[1:]
    assert len(areas) == 24
    assert areas.max() < 3 * areas.mean()


def test_supervoxels_are_round_in_space_and_not_in_voxels():
    labels = fhseg.superpixels(np.zeros((16, 64, 64)), 64, channel_axis=None, spacing=(4, 1, 1))
    across_slices, across_rows = (np.count_nonzero(np.diff(labels, axis=a)) for a in (0, 1))
    assert across_slices > 2 * across_rows


def test_a_volumes_organs_come_apart(rng):
    organs = np.zeros((24, 60, 60), int)
    organs[:, 10:50, 5:22], organs[:, 10:50, 22:39], organs[:, 10:50, 39:56] = 1, 2, 3
    scan = np.array([-1000, 60, 200, -80])[organs] + rng.normal(0, 15, organs.shape)
    labels = fhseg.segment_objects(scan, 4, channel_axis=None)
    assert fhseg.metrics.covering(labels, organs) > 0.9


@each_cost
@pytest.mark.parametrize("size", [(160, 128), (1000, 700)])
def test_threads_layout_and_masked_values_change_nothing(cost, size, photo):
    photo = np.asarray(Image.fromarray(photo).resize(size))
    mask = np.add(*np.indices(photo.shape[:2])) > 90
    other = np.asfortranarray(np.where(mask[..., None], photo, 255))
    for method in fhseg.segment_objects, fhseg.superpixels:
        expected = method(photo, 20, cost=cost, mask=mask, threads=1)
        assert np.array_equal(method(other, 20, cost=cost, mask=mask, threads=3), expected)


@each_cost
def test_your_own_leaves_in_any_numbering(cost, photo):
    leaves = fhseg.segment(photo, 50)
    expected = fhseg.merge_tree(photo, leaves, cost=cost)
    assert np.array_equal(expected.leaves, leaves)
    backwards = 1000 * (leaves.max() - leaves.astype("i8"))
    tree = fhseg.merge_tree(photo, backwards, cost=cost, background=None)
    assert np.array_equal(tree.linkage, expected.linkage)
    assert np.array_equal(fhseg.merge_tree(photo, backwards, cost=cost).cut(1) > 0, backwards > 0)
    assert fhseg.merge_tree(photo, leaves - 2, cost=cost, background=-1).cut(5).min() == -1


@pytest.mark.parametrize("method", [fhseg.segment_objects, fhseg.superpixels])
def test_labels_from_0(method, photo):
    mask = photo[..., 0] > 20
    assert np.array_equal(method(photo, mask=mask, start_label=0), method(photo, mask=mask) - 1)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0, 3)])
def test_an_empty_image_has_no_regions(shape):
    tree = fhseg.merge_tree(np.zeros(shape))
    assert tree.cut().size == tree.contours().size == len(tree.linkage) == 0
    assert fhseg.superpixels(np.zeros(shape)).shape == tree.leaves.shape


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: fhseg.superpixels(p, 0), "n_regions"),
        (lambda p: fhseg.segment_objects(p, -1), "n_regions"),
        (lambda p: fhseg.segment_objects(p, cost="best"), "cost must be .* not 'best'"),
        (lambda p: fhseg.segment_objects(p[..., :2], cost="fitted"), 'cost.*"ward"'),
        (lambda p: fhseg.superpixels(p, spacing=(1, 0)), "spacing"),
        (lambda p: fhseg.superpixels(p * np.nan), "finite|NaN"),
        (lambda p: fhseg.merge_tree(p).cut(level=2), "level must be from 0 to 1, not 2"),
        (lambda p: fhseg.merge_tree(p).cut(3, level=0.5), "not both"),
        (lambda p: fhseg.merge_tree(p, np.ones((3, 3), int)), "shape"),
    ],
)
def test_bad_arguments_are_named(call, message, photo):
    with pytest.raises(ValueError, match=message):
        call(photo)
