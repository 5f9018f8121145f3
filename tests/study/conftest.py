import pytest
from study.tiny import small_gpu, write_trace

from gpusim.study import tasks


@pytest.fixture
def gpu():
    return small_gpu()


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "chase")


@pytest.fixture
def here(tmp_path):
    """Options that run a batch in this process, with a store of its own."""
    return {"jobs": 1, "out": tmp_path / "out"}


@pytest.fixture
def simulated(monkeypatch):
    """The configs that batches simulate in this process."""
    configs, simulate = [], tasks.simulate

    def recording(workload, config, **options):
        configs.append(config)
        return simulate(workload, config, **options)

    monkeypatch.setattr(tasks, "simulate", recording)
    return configs
