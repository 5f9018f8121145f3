"""Simulated kernels against measured ones."""

from gpusim.study.correlate.correlation import Correlation
from gpusim.study.correlate.running import correlate

__all__ = ["Correlation", "correlate"]
