"""Kernels that are emulated: launch files, and launches from Python."""
