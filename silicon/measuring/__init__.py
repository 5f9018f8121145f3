"""The parts of measure.py. They do not import gpusim, whose emulator they are the reference for."""
