"""Splits a triangle mesh into its flat parts, by the angles between neighbouring faces."""

import numpy as np
from scipy.spatial import Delaunay

import fhseg

# A stand-in for a scan: a pyramid, which has four sides.
ground = np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1).T
vertices = np.column_stack([ground, -np.abs(ground).sum(axis=1)])
faces = Delaunay(ground).simplices

a, b, c = vertices[faces].transpose(1, 0, 2)
normals = np.cross(b - a, c - a)
normals /= np.linalg.norm(normals, axis=1, keepdims=True)

# Two faces are neighbours if they share a side.
sides = np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]], axis=2).reshape(-1, 2)
order = np.lexsort(sides.T)
shared = np.flatnonzero((sides[order[1:]] == sides[order[:-1]]).all(axis=1))
edges = np.column_stack([order[shared], order[shared + 1]]) // 3
weights = np.linalg.norm(normals[edges[:, 0]] - normals[edges[:, 1]], axis=1)

labels = fhseg.segment_graph(edges, weights, k=0.01, min_size=20)
print(f"{len(faces)} faces in {labels.max()} parts")
