"""Reads the SASS traces that Accel-Sim's NVBit tracer records."""
