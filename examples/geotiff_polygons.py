"""From a multi-band GeoTIFF to polygons with each region's mean values."""

import json
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
import skimage.data

import fhseg

# A stand-in for a satellite scene: 16 bits, bands first, and a corner of nodata.
bands = skimage.data.coffee().transpose(2, 0, 1) * np.uint16(16) + 1
bands[:, :80, :120] = 0
profile = {"count": 3, "height": 400, "width": 600, "dtype": "uint16", "nodata": 0}
place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-4, 0, 15, 0, -1e-4, 45)}
with rasterio.open("scene.tif", "w", **profile, **place) as file:
    file.write(bands)

with rasterio.open("scene.tif") as file:
    scene, transform = file.read(masked=True), file.transform
# With 4 neighbours, each region is one polygon.
labels = fhseg.segment(scene, k=500, min_size=100, connectivity=1, channel_axis=0)
means = fhseg.region_stats(labels, scene, channel_axis=0)["mean"]
features = [
    {"type": "Feature", "geometry": polygon, "properties": {"mean": means[int(label) - 1].tolist()}}
    for polygon, label in rasterio.features.shapes(labels, labels > 0, transform=transform)
]
Path("regions.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
print(f"{labels.max()} regions, {len(features)} polygons in regions.geojson")
