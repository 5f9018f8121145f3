"""GPU architectures: their schema, loading them, and making variants."""

from gpusim.config.config import Config
from gpusim.config.loading import ConfigSource, load_config

__all__ = ["Config", "ConfigSource", "load_config"]
