"""Runs a workload on a configuration. Internal but for `gpusim.simulate`."""
