"""The pipelines' kernels, pixel by pixel and in float64."""

import itertools
from collections import defaultdict

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from support import numbered


def luv(rgb):
    matrix = [[0.4125, 0.3576, 0.1804], [0.2125, 0.7154, 0.0721], [0.0193, 0.1192, 0.9502]]
    x, y, z = np.moveaxis(np.asarray(rgb) / 255 @ np.transpose(matrix), -1, 0)
    light = np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y)
    total = np.maximum(x + 15 * y + 3 * z, 1e-300)
    u, v = 4 * x / total - 0.19784978, 9 * y / total - 0.46834508
    return np.stack([light, 13 * light * u, 13 * light * v], axis=-1)


def borders(labels):
    """For each pair of adjacent labels, the pairs of pixels that face each other."""
    found = defaultdict(list)
    for pixel, axis in itertools.product(np.ndindex(labels.shape), range(labels.ndim)):
        other = (*pixel[:axis], pixel[axis] + 1, *pixel[axis + 1 :])
        if other[axis] < labels.shape[axis] and 0 != labels[pixel] != labels[other] != 0:
            found[tuple(sorted((int(labels[pixel]), int(labels[other]))))].append((pixel, other))
    return dict(sorted(found.items()))


def united(labels, pairs):
    rows, columns = np.reshape(pairs, (-1, 2)).astype(int).T
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(labels.max() + 1,) * 2)
    return numbered(connected_components(graph, directed=False)[1][labels] + 1)


def merge_history(labels, rgb):
    """The labels after each merge, with the balance that the automatic stop minimises."""
    colours = luv(ndimage.median_filter(rgb, (3, 3, 1), mode="nearest"))
    scatter = lambda values: ((values - values.mean(axis=0)) ** 2).sum()  # noqa: E731
    while True:
        within = sum(scatter(colours[labels == label]) for label in np.unique(labels))
        yield labels, within / scatter(colours.reshape(-1, 3)) + 0.01 * len(np.unique(labels))
        prices = {}
        for pair, facing in borders(labels).items():
            a, b = (colours[labels == label] for label in pair)
            apart = len(a) * len(b) / (len(a) + len(b)) * np.linalg.norm(a.mean(0) - b.mean(0))
            contrast = np.mean([np.linalg.norm(colours[p] - colours[q]) for p, q in facing])
            prices[pair] = apart**0.25 * contrast**0.75
        if not prices:
            return
        labels = united(labels, [min(prices, key=prices.get)])


def modes(rgb, spatial, tonal):
    """Mean shift filtering with the shortcut, which stays within each half of the rows."""
    height, width = rgb.shape[:2]
    points = np.dstack([*np.indices((height, width)), luv(rgb)]).reshape(-1, 5)
    result = {}
    for start, point in enumerate(points):
        path = {start}
        for _ in range(0 if start in result else 100):
            squares = (points - point) ** 2 * [1, 1, 4 if point[2] > 80 else 1, 1, 1]
            inside = (squares[:, :2].sum(1) < spatial**2) & (squares[:, 2:].sum(1) < tonal**2)
            point, previous = points[inside].mean(axis=0), point
            if ((point - previous) ** 2).sum() < 0.01:
                break
            y, x = (point[:2] + 0.5).astype(int)
            is_near = ((points[y * width + x, 2:] - point[2:]) ** 2).sum() < 0.5 * tonal**2
            if is_near and (y < height / 2) == (start // width < height / 2):
                if y * width + x in result:
                    point = result[y * width + x]
                    break
                path.add(y * width + x)
        result = dict.fromkeys(path, point) | result
    return np.array([result[pixel][2:] for pixel in range(len(points))]).reshape(rgb.shape)


def mean_shift(rgb, spatial, tonal, min_size):
    filtered = modes(rgb, spatial, tonal)
    labels = np.arange(1, filtered[..., 0].size + 1).reshape(filtered.shape[:2])
    pairs = [
        (labels[y, x], labels[y + dy, x + dx])
        for y, x in np.ndindex(labels.shape)
        for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1))
        if y + dy < len(labels) and 0 <= x + dx < labels.shape[1]
        if np.abs(filtered[y, x] - filtered[y + dy, x + dx]).max() < 1
    ]
    labels = united(labels, pairs)

    def squares(pair):
        a, b = (filtered[labels == label].mean(axis=0) for label in pair)
        return (a - b) ** 2, 4 if min(a[0], b[0]) > 80 else 1

    for _ in range(2):
        measured = {pair: squares(pair) for pair in borders(labels)}
        labels = united(
            labels, [p for p, (d, g) in measured.items() if d @ [g, 1, 1] < tonal**2 / 4]
        )
    while (
        labels.max() > 1 and (small := np.flatnonzero(np.bincount(labels.flat) < min_size)[1:]).size
    ):
        apart = {pair: squares(pair)[0].sum() for pair in borders(labels)}
        labels = united(labels, [min((p for p in apart if s in p), key=apart.get) for s in small])
    return labels


def affinity(labels, rgb):
    """Tan and Wang's pixel similarities, summed by region, for a picture too small to shrink."""
    padded, matrix = np.pad(labels, 1, mode="edge"), np.zeros((labels.max(),) * 2)

    def support(i, j):
        around = padded[j[0] : j[0] + 3, j[1] : j[1] + 3]
        return int((around == labels[i]).sum()) - (labels[j] == labels[i])

    for i, j in itertools.product(np.ndindex(labels.shape), repeat=2):
        if (i[0] - j[0]) ** 2 + (i[1] - j[1]) ** 2 <= 25:
            colour = np.exp(-np.linalg.norm(rgb[i] - rgb[j].astype(float)) / 2) + 1e-4
            similarity = (1 if labels[i] == labels[j] else colour) * max(
                support(i, j), support(j, i)
            )
            matrix[labels[i] - 1, labels[j] - 1] += 8 if i == j else similarity
    return matrix


def global_kmeans(points, weights, k):
    def distances(centres):
        return ((points[:, np.newaxis] - np.array(centres)) ** 2).sum(axis=2)

    centres = [np.average(points, axis=0, weights=weights)]
    while len(centres) < k:
        gains = weights @ np.maximum(distances(centres).min(axis=1)[:, None] - distances(points), 0)
        centres.append(points[gains.argmax()])
        for _ in range(100):
            members = distances(centres).argmin(axis=1) == np.arange(len(centres))[:, np.newaxis]
            centres = [np.average(points[m], axis=0, weights=weights[m]) for m in members]
    return distances(centres).argmin(axis=1)
