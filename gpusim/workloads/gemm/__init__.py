"""CUTLASS GEMMs, described as cutlass_profiler describes them."""

from gpusim.workloads.gemm.workload import GemmWorkload, gemm

__all__ = ["GemmWorkload", "gemm"]
