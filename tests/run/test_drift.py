"""A few small measured cases, to catch a change that moves the model away from the H100."""

import json
from pathlib import Path

import pytest

import gpusim

SILICON = Path(__file__).parents[2] / "silicon"


@pytest.mark.parametrize("case", ["empty", "saxpy_tiny", "pointer_chase_1thread", "cutlass_gemm_f16_512"])
def test_cycles_and_stalls_stay_near_the_h100s(case):
    pytest.importorskip("nvidia")
    measured = json.loads((SILICON / "measured" / f"{case}.json").read_text())
    record = gpusim.simulate(SILICON / "cases" / f"{case}.yaml", "hopper").records[0]
    stalls = {state: measured["metrics"][f"smsp__warps_issue_stalled_{state}.sum"] for state in record.stalls}
    total = sum(stalls.values())

    assert record.cycles == pytest.approx(measured["cycles"]["median"], rel=0.07)
    assert (
        sum(min(stalls[state] / total, record.stalls[state] / record.warp_cycles) for state in stalls) > 0.8
    )
