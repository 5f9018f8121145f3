"""Recorded events, and the counters of single units."""

import pandas as pd
import pytest
from bench import HEAP, Handmade, Line, chase, gpu, workload

import gpusim
from gpusim.hardware.engine.log import Allowance
from gpusim.results.details import event_table
from gpusim.run.detailed import Options, open_gpu, run_detailed

PROBES = ["issue", "l1", "l2", "dram", "blocks"]
CONFIG = {"l2.hash": "modulo", "launch.overhead": 1000}
PROGRAM = [*chase([HEAP, HEAP, HEAP + 32]), Line("STG.E [R2], R0", at=HEAP + 512)]


@pytest.fixture(scope="module")
def result():
    return gpusim.simulate(
        workload(Handmade([[PROGRAM]]), Handmade([[["NOP"]]] * 3)), gpu(CONFIG), record=PROBES
    )


def rows(table, *columns):
    return list(table[list(columns)].itertuples(index=False, name=None))


def test_each_level_records_what_reached_it(result):
    assert rows(result.events("l1"), "kind", "pc", "hit") == [
        ("read", 0, False), ("read", 16, True), ("read", 32, False), ("write", 64, False)
    ]  # fmt: skip
    assert rows(result.events("l2"), "unit", "kind", "address", "sectors", "hit") == [
        (0, "read", HEAP, 1, False), (0, "read", HEAP, 2, True), (1, "write", HEAP + 512, 15, False)
    ]  # fmt: skip
    assert rows(result.events("dram"), "kind", "address", "sectors", "pc") == [("read", HEAP, 3, 0)]


def test_events_are_on_the_runs_clock(result):
    issue, l1, l2 = (result.events(probe).cycle[0] for probe in ("issue", "l1", "l2"))
    assert (l1 - issue, l2 - l1) == (10, 60)
    blocks = result.events("blocks")
    assert rows(blocks.query("kind == 'start'")[:2], "cycle", "kernel") == [
        (1000 + 100, 1),
        (result.kernels.cycles[1] + 1000 + 100, 2),
    ]
    assert blocks.cycle.is_monotonic_increasing and blocks.cycle.max() == result.cycles
    assert len(result.events("issue", kernel=2)) == 3 * 2


def test_recording_changes_nothing_else(result):
    plain = gpusim.simulate(workload(Handmade([[PROGRAM]]), Handmade([[["NOP"]]] * 3)), gpu(CONFIG))
    assert plain.to_dict() == result.to_dict()
    with pytest.raises(gpusim.InputError, match=r"record=\['l2'\]"):
        plain.events("l2")


def test_every_unit_has_a_row_and_they_sum_to_the_counters(result):
    assert list(result.by_unit("l2")["l2.write_sectors"]) == [0, 4, 0, 0]
    assert list(result.by_unit("sm", kernel=2)["sm.blocks"]) == [2, 1]
    sums = pd.concat([result.by_unit(unit).sum() for unit in ("sm", "l2", "dram")])
    assert sums.to_dict() == result.counters.sum().to_dict()


def test_a_saved_result_keeps_both(result, tmp_path):
    result.save(tmp_path / "run.json")
    loaded = gpusim.load_result(tmp_path / "run.json")
    pd.testing.assert_frame_equal(loaded.events("l2"), result.events("l2"))
    pd.testing.assert_frame_equal(loaded.by_unit("dram"), result.by_unit("dram"))


def test_at_the_limit_recording_ends_with_a_note_and_without_gaps():
    def events(limit):
        with open_gpu(gpu()) as device:
            options = Options(probes=("issue",), allowance=Allowance(limit))
            (record,) = run_detailed(
                [(1, Handmade([[["NOP"] * 500] * 4] * 2))], device, options, lambda _: None
            )
        return event_table([record], "issue"), record.notes

    (some, notes), (everything, no_notes) = events(1000), events(10_000)
    assert "Recording stopped at the limit" in notes[0] and not no_notes
    assert 0 < len(some) <= 1000
    pd.testing.assert_frame_equal(some, everything[everything.cycle <= some.cycle.max()])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"record": ["l3"]}, "no probe 'l3'"), ({"record": "l2", "mode": "fast"}, "detailed")],
)
def test_what_cannot_be_recorded_is_refused(options, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.simulate("vecadd", **options)
