"""A trace-driven, cycle-level NVIDIA GPU simulator."""

__version__ = "0.1.0"
