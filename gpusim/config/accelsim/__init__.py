"""Importing Accel-Sim's gpgpusim.config and trace.config."""
