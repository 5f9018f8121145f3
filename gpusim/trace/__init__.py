"""Kernels as the chip sees them, and the files that hold them. Internal."""
