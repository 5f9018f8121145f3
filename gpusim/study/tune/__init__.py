"""From microbenchmarks to a config."""

from gpusim.study.tune.tuning import Tuning, tune

__all__ = ["Tuning", "tune"]
