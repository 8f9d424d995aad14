"""Slow, plain versions of the kernels, from the papers' definitions. None calls fhseg."""
