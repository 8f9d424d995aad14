"""Supervoxels for a scan whose slices are thicker than its pixels."""

import numpy as np

import fhseg

# A stand-in for a scan: an organ inside a body, with noise.
spacing = (3.0, 1.0, 1.0)
z, y, x = (np.indices((40, 128, 128)).T * spacing - 60).T
body, organ = z**2 + y**2 + x**2 < 55**2, z**2 + (y - 15) ** 2 + x**2 < 22**2
scan = 400.0 * body + 300 * organ + np.random.default_rng(0).normal(0, 20, body.shape)

# With k near 0, the minimum size alone sets the scale.
labels = fhseg.segment(
    scan, k=0.001, sigma=0, min_size=5000, spacing=spacing, mask=body, channel_axis=None
)
stats = fhseg.region_stats(labels, scan)
brightest = stats["mean"].argmax()
millilitres = stats["area"][brightest] * np.prod(spacing) / 1000
print(f"{labels.max()} supervoxels; the brightest holds {millilitres:.0f} ml")
