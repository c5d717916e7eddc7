"""From a kernel's Python to machine code. Only this folder imports Numba, and a cached kernel does without it."""
