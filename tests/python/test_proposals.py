"""Selective search."""

from typing import get_args

import numpy as np
import pytest
import skimage.data
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fhseg
from fhseg._proposals import Mode
from reference import proposals

every_mode = pytest.mark.parametrize("mode", get_args(Mode.__value__))


def patchwork(rng, shape, channels):
    """Patches of a few colours, each speckled with another."""
    palette = rng.integers(0, 256, (200, 1 if channels == 1 else 3)) + np.zeros(3, int)
    # Leave out the colours whose Lab is so near a half that a last digit decides its rounding.
    lab = np.array([values[0] for values, _ in proposals.spaces(palette[None])[1]])
    palette = palette[(np.abs(lab % 1 - 0.5) > 0.01).all(axis=0)].astype(np.uint8)
    places = np.indices(shape).transpose(1, 2, 0)[:, :, None]
    patches = ((places - rng.random((7, 2)) * shape) ** 2).sum(axis=-1).argmin(axis=-1)
    image = palette[patches + 7 * (rng.random(shape) < patches / 100)]
    return image[..., 0] if channels == 1 else np.dstack([image, image // 2])[..., :channels]


@pytest.mark.parametrize("mode", list(proposals.MODES))
@settings(max_examples=settings().max_examples // 15)
@given(st.integers(0, 2**64 - 1), st.sampled_from([3, 1, 5]), st.booleans())
def test_boxes_equal_the_reference(mode, seed, channels, is_masked):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(25, 45, 2))
    image, mask = patchwork(rng, shape, channels), np.ones(shape, bool)
    mask[:, 14:16] = not is_masked
    expected = proposals.selective_search(image, mode, seed, mask)
    assume(expected is not None)
    axis = None if channels == 1 else -1
    boxes = fhseg.selective_search(image, mode, seed=seed, mask=mask, channel_axis=axis)
    assert boxes.tolist() == expected


def test_a_picture_of_several_bands_of_rows_equals_the_reference(rng):
    image = patchwork(rng, (30, 32), 3).repeat(5, axis=0).repeat(15, axis=1)
    expected = proposals.selective_search(image, "single", 0, np.ones(image.shape[:2], bool))
    assert fhseg.selective_search(image, "single").tolist() == expected


def test_the_trees_boxes_equal_the_reference(photo):
    crop = photo[:64, :80]
    assert fhseg.selective_search(crop, "tree").tolist() == proposals.tree_proposals(crop)


@every_mode
def test_objects_are_among_the_first_boxes(rng, mode):
    image, objects = rng.normal(110, 2, (120, 160, 3)), [(20, 10, 40, 50), (90, 60, 50, 35)]
    for (x, y, width, height), color in zip(objects, [(200, 40, 40), (30, 60, 190)], strict=True):
        image[y : y + height, x : x + width] = color
    boxes = fhseg.selective_search(image.astype(np.uint8), mode, max_boxes=20)
    assert all((np.abs(boxes - box).max(axis=1) <= 4).any() for box in objects)


def test_the_seed_changes_only_the_order(photo):
    first, second = (fhseg.selective_search(photo, seed=seed).tolist() for seed in (0, 1))
    assert first != second
    assert sorted(first) == sorted(second) == np.unique(first, axis=0).tolist()


@every_mode
def test_other_forms_of_a_picture_give_the_same_boxes(photo, mode):
    boxes = fhseg.selective_search(photo, mode)
    assert boxes.dtype == np.int32
    for image, options in [
        (photo, {"threads": 1}),
        (photo.transpose(2, 0, 1).copy(), {"channel_axis": 0}),
        (photo.astype(np.float32), {}),
        (np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)]), {}),
    ]:
        assert np.array_equal(fhseg.selective_search(image, mode, **options), boxes)
    assert np.array_equal(fhseg.selective_search(photo, mode, max_boxes=5), boxes[:5])


def with_value(image, place, value):
    image = image.copy()
    image[place] = value
    return image


def best_overlap(boxes, box):
    starts, sizes = boxes[:, :2], boxes[:, 2:]
    ends = np.minimum(starts + sizes, np.add(box[:2], box[2:]))
    shared = (ends - np.maximum(starts, box[:2])).clip(0).prod(axis=1)
    return (shared / (sizes.prod(axis=1) + box[2] * box[3] - shared)).max()


RAMP = np.tile(np.linspace(1000, 1500, 128), (128, 1))
# Each takes a picture of 4 x 4 squares from 0 to 1, and spoils at most their top row.
AWKWARD = {
    "clean": lambda tiles: tiles,
    "hot pixel": lambda tiles: with_value((200 + 300 * tiles).astype("u2"), (5, 5), 65535),
    "nodata in a corner": lambda tiles: with_value(tiles.astype("f4"), np.s_[:10, :10], -3.4e38),
    "nodata in rows": lambda tiles: with_value(tiles, np.s_[:32], -9999),
    "small units": lambda tiles: tiles * 0.001,
    "beside a ramp": lambda tiles: np.dstack([tiles, RAMP]),
    "alpha": lambda tiles: np.dstack([tiles * 900 + 50, np.full(RAMP.shape, 65535)]).astype("u2"),
}


@pytest.mark.parametrize("mode", ["fast", "tree"])
@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "rgb"])
def test_awkward_values_hide_no_object(rng, mode, spoil, channels):
    levels = np.stack([rng.permutation(16).reshape(4, 4) / 15 for _ in range(3)], axis=-1)
    tiles = levels.repeat(32, axis=0).repeat(32, axis=1) + rng.normal(0, 0.01, (128, 128, 3))
    boxes = fhseg.selective_search(spoil(tiles if channels else tiles[..., 0]), mode)
    squares = [(x, y, 32, 32) for x in range(0, 128, 32) for y in range(32, 128, 32)]
    # Even in the clean picture, two squares of nearly one grey may never come apart.
    assert sum(best_overlap(boxes, square) > 0.7 for square in squares) >= len(squares) - 1


@every_mode
def test_a_dull_photograph_has_the_same_boxes_in_any_usual_range(photo, mode):
    dull = (40 + photo * (180 / 255)).astype("u1")
    boxes = fhseg.selective_search(dull, mode)
    for form in (dull.astype("f4"), dull.astype("i8"), dull * np.uint16(257)):
        assert np.array_equal(fhseg.selective_search(form, mode), boxes)


def test_a_photograph_prepared_for_a_network_has_about_as_many_boxes():
    photo = skimage.data.coffee()
    for prepared in (photo / 127.5 - 1, (photo / 255 - [0.485, 0.456, 0.406]) / 0.225):
        ratio = len(fhseg.selective_search(prepared)) / len(fhseg.selective_search(photo))
        assert 1 / 1.4 < ratio < 1.4


@every_mode
def test_plain_and_empty_pictures(mode):
    for height, width in [(1, 1), (1, 300), (300, 1), (20, 30)]:
        boxes = fhseg.selective_search(np.zeros((height, width, 3), np.uint8), mode)
        assert boxes[0].tolist() == [0, 0, width, height]
    assert fhseg.selective_search(np.zeros((0, 5)), mode).shape == (0, 4)
    assert fhseg.selective_search(np.ma.masked_all((9, 9)), mode).shape == (0, 4)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 9), {"mode": "best"}, "mode must be .* not 'best'"),
        ((9, 9), {"seed": -1}, "seed"),
        ((9, 9), {"max_boxes": -1}, "max_boxes"),
        ((9, 9, 9), {"channel_axis": None}, "not a volume"),
    ],
)
def test_bad_arguments_are_named(shape, options, message):
    with pytest.raises(ValueError, match=message):
        fhseg.selective_search(np.zeros(shape), **options)
