"""Trains many small dense networks at once, as stacked tensors.

A network's result must not depend on the others in its stack. So its padding and random numbers come
from its own settings, matrix products go through NumPy, which makes one BLAS call per network, and
torch's fused element-wise kernels run on buffers in which each network fills whole SIMD vectors.

Unit 0 of every layer is the constant 1, so row 0 of a weight matrix is the bias.
"""
