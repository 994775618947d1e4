"""Trains small dense networks in loops that Numba compiles, so that a step costs no Python.

Unit 0 of every layer is the constant 1, so row 0 of a weight matrix is the bias. Layers above the
input are padded to whole SIMD vectors with units that have no weight in or out.
"""
