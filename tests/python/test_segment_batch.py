"""A batch gives each picture the labels of a call of its own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fhseg

# The largest count is enough for tiny pictures to be stacked on any of the thread counts.
COUNTS = st.integers(0, 9) | st.just(45)
LAYOUTS = [np.asarray, np.asfortranarray, lambda batch: batch[::-1].copy()[::-1], list]


@settings(max_examples=60)
@given(
    st.tuples(COUNTS, st.sampled_from([1, 8, 90]), st.sampled_from([1, 70]), st.just(3)),
    st.sampled_from(["u1", "u2", "f4"]),
    st.sampled_from(LAYOUTS),
    st.sampled_from([None, 40, [500, 20]]),
    st.sampled_from([{}, {"color": "lab"}, {"channel_axis": None}, {"start_label": 0}]),
    st.sampled_from([1, 2, 5]),
    st.booleans(),
)
def test_a_batch_equals_a_loop(shape, dtype, layout, k, options, threads, is_masked):
    rng = np.random.default_rng(shape)
    batch = (rng.random(shape) * rng.integers(9, 255, (shape[0], 1, 1, 1))).astype(dtype)
    masks = rng.random(shape if "channel_axis" in options else shape[:-1]) < 0.8
    mask = masks if is_masked else None
    labels = fhseg.segment_batch(layout(batch), k, mask=mask, threads=threads, **options)
    assert isinstance(labels, list if layout is list else np.ndarray)
    for image, own_mask, ours in zip(batch, masks, labels, strict=True):
        expected = fhseg.segment(image, k, mask=own_mask if is_masked else None, **options)
        assert np.array_equal(ours, expected)


def test_pictures_of_any_size_and_kind(photo):
    images = [photo, np.tile(photo, (4, 4, 1)), photo[:9, :9, 0] / 255, Image.fromarray(photo)]
    for ours, image in zip(fhseg.segment_batch(iter(images)), images, strict=True):
        assert np.array_equal(ours, fhseg.segment(image))


def test_channels_first(photo):
    batch = np.stack([photo, photo[::-1]])
    labels = fhseg.segment_batch(batch.transpose(0, 3, 1, 2), channel_axis=0)
    assert np.array_equal(labels, fhseg.segment_batch(batch))


@pytest.mark.parametrize("layout", [np.asarray, list])
def test_the_first_bad_picture_is_named(layout):
    batch = np.zeros((300, 20, 20))
    batch[[170, 250], 3, 4] = np.nan
    with pytest.raises(ValueError, match=r"images\[170\].*NaN at \[3, 4\]"):
        fhseg.segment_batch(layout(batch))
    with pytest.raises(TypeError, match=r"images\[1\].*photo.jpg"):
        fhseg.segment_batch([batch[0], "photo.jpg"])
