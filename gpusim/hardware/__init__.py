"""The chip: one file per component, wired together in `chip.py`. Internal."""
