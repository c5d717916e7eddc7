"""An accelerator that runs cached kernels without importing Numba. Only this folder uses Numba's private parts."""
