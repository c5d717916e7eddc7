"""Numba kernels: arrays in, arrays out. They never validate, print or touch files."""
