"""Workload models: CUDA kernels, and networks as YAML."""
