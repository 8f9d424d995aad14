"""Selective search that measures every pair of regions afresh from their pixels."""

import functools
import itertools

import numpy as np
from scipy import ndimage
from skimage.color import rgb2lab

import fhseg

ALL, WITHOUT_COLOR, FILL, SIZE = (1, 1, 1, 1), (0, 1, 1, 1), (0, 0, 0, 1), (0, 0, 1, 0)
MODES = {
    "single": (1, [200], [ALL]),
    "fast": (2, [150, 300, 450], [ALL, WITHOUT_COLOR]),
    "quality": (5, [150, 300, 450, 600, 750], [ALL, WITHOUT_COLOR, FILL, SIZE]),
}
RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


def spaces(image):
    """Each colour space before rounding, as channels with their numbers of levels."""
    if image.shape[2:] not in [(), (3,)]:
        return [[(band, 256) for band in np.moveaxis(image, -1, 0)]]
    rgb = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)).astype(np.float32)
    r, g, b = np.moveaxis(rgb, -1, 0)
    grey, value, chroma = 0.299 * r + 0.587 * g + 0.114 * b, rgb.max(-1), np.ptp(rgb, axis=-1)
    cases = [value == r, value == g, True]
    start = np.select(cases, [180 * (g < b), 60, 120]).astype(np.float32)
    hue = start + 30 * (np.select(cases, [g - b, b - r, r - g]) / np.maximum(chroma, 1))
    lab = np.moveaxis(rgb2lab(rgb.astype(float) / 255) * [2.55, 1, 1] + [0, 128, 128], -1, 0)
    if image.ndim == 2:
        return [[(grey, 256)], [(lab[0], 256)]]
    return [
        [(hue, 181), (255 * (chroma / np.maximum(value, 1)), 256), (value, 256)],
        [(channel, 256) for channel in lab],
        [(grey, 256)],
        [(hue, 181)],
        [(r, 256), (g, 256), (grey, 256)],
    ]


def binned(channels):
    """Each pixel's bin in each colour histogram, and in each texture histogram."""
    colors, textures = [values * 25 // levels for values, levels in channels], []
    for (values, _), direction in itertools.product(channels, range(8)):
        sobel = np.zeros((3, 3), int)
        for step, weight in enumerate([1, 2, 1, 0, -1, -2, -1, 0]):
            sobel[RING[(direction + step) % 8]] = weight
        textures.append((ndimage.correlate(values, sobel, mode="nearest") // 32).clip(0, 9))
    return colors, textures


def box(pixels):
    rows, columns = np.nonzero(pixels)
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def hierarchy(labels, bins, strategy):
    """The boxes from the root down, or None if a tie decides which they are."""

    @functools.cache
    def pixels(region):
        return np.isin(labels, region)

    @functools.cache
    def shares(region, kind):
        counts = [np.bincount(plane[pixels(region)], minlength=25) for plane in bins[kind]]
        return np.rint(np.float32(counts) * (32768 / np.float32(pixels(region).sum()))).astype(int)

    @functools.cache
    def similarity(a, b):
        if not (ndimage.binary_dilation(pixels(a)) & pixels(b)).any():
            return -np.inf
        shared = [np.minimum(shares(a, kind), shares(b, kind)).sum(1).mean() for kind in (0, 1)]
        area, (_, _, width, height) = pixels(a + b).sum(), box(pixels(a + b))
        size, fill = 1 - area / labels.size, 1 - (width * height - area) / labels.size
        return np.dot(strategy, [shared[0] / 32768, shared[1] / 32768, size, fill])

    regions = [(label,) for label in range(1, labels.max() + 1)]
    boxes = [box(pixels(region)) for region in regions]
    while len(regions) > 1:
        *rest, (best, a, b) = sorted(
            (similarity(*p), *p) for p in itertools.combinations(regions, 2)
        )
        if best == -np.inf:
            break
        if rest and rest[-1][0] > best - 1e-12:
            return None
        regions = [region for region in regions if region not in (a, b)] + [a + b]
        boxes.append(box(pixels(a + b)))
    return boxes[::-1]


def draws(state):
    """SplitMix64."""
    while True:
        mixed = state = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            mixed = (mixed ^ mixed >> shift) * factor % 2**64
        yield mixed >> 32


def best_first(ranked):
    """Equal ranks go by the boxes' corners."""
    ordered = sorted((rank, x, y, x + w, y + h) for rank, (x, y, w, h) in ranked)
    distinct, waiting = [], []
    for corners in dict.fromkeys(row[1:] for row in ordered):
        is_new = len(distinct) < 300 and all(overlap(corners, other) <= 0.75 for other in distinct)
        (distinct if is_new else waiting).append(corners)
    return [[x, y, r - x, b - y] for x, y, r, b in distinct + waiting]


def overlap(a, b):
    def area(left, top, right, bottom):
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*map(max, a[:2], b[:2], strict=True), *map(min, a[2:], b[2:], strict=True))
    return shared / (area(*a) + area(*b) - shared)


def selective_search(image, mode, seed, mask):
    """None if a tie decides the result."""
    (count, ks, strategies), ranked, random = MODES[mode], [], draws(seed)
    for space in spaces(image * (mask if image.ndim == 2 else mask[..., None]))[:count]:
        channels = [(np.rint(values).astype(int), levels) for values, levels in space]
        picture = np.dstack([values for values, _ in channels]).astype(np.uint8)
        options = {"min_size": 100, "color": "euclidean", "connectivity": 1, "channel_axis": -1}
        layers = fhseg.segment(picture, ks, mask=mask, **options)
        for labels, strategy in itertools.product(layers, strategies):
            if (boxes := hierarchy(labels, binned(channels), strategy)) is None:
                return None
            ranked += [(position * next(random), b) for position, b in enumerate(boxes, 1)]
    return best_first(ranked)


def tree_proposals(image):
    tree = fhseg.merge_tree(image)
    nodes = [[tree.leaves == leaf, 0, 1] for leaf in range(1, tree.leaves.max() + 1)]
    for a, b, level, _ in tree.linkage:
        nodes[int(a)][2] = nodes[int(b)][2] = level
        nodes.append([nodes[int(a)][0] | nodes[int(b)][0], level, 1])
    return best_first((-(end - start) * np.sqrt(p.sum()), box(p)) for p, start, end in nodes)
