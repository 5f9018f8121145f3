"""Turns a path, a name, a GEMM or a network into kernels. Internal but for what `gpusim` exports."""
