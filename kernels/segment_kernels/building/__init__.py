"""Compiling kernels through Numba's public interfaces."""
