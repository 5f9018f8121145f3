"""Each kind of file that gpusim reads, taken as far as a user would take it. Only InputError may come out."""

import json
from pathlib import Path

from gpusim import load_config, load_result
from gpusim.config.accelsim.convert import convert
from gpusim.config.derived import derived_figures
from gpusim.results.accelsim import accelsim_text
from gpusim.workloads.launch.code import read_cubin

ROOT = Path(__file__).resolve().parents[2]
CUBIN = ROOT / "silicon/kernels/conv_const.sm_90.cubin"
RESULT = ROOT / "tests/results/version-1.json"


def use_config(path):
    config = load_config(path)
    derived_figures(config)
    config.save(path)
    assert load_config(path) == config


def use_options(path):
    path.write_text(convert([path]).yaml, encoding="utf-8")
    load_config(path)


def use_result(path):
    result = load_result(path)
    assert len(result.kernels) == len(result.stalls) == len(result.records)
    assert len(result.instructions) == sum(len(record.instructions) for record in result.records)
    str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    accelsim_text(result.records)


def use_cubin(path):
    read_cubin(path).entry(None)
