"""Numba kernels: arrays in, arrays out. Always import them as `hpcflow.kernels`."""
