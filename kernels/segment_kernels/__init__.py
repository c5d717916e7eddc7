"""Numba kernels: arrays in, arrays out. They never validate, print or touch files.

Annotations give each array's dtype, and say whether it is read (``In``) or written (``Out``); docstrings give shapes.
N counts points, D channels and K components. Indices are cast to uint64 to spare Numba's test for negative ones.
"""
