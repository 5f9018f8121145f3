"""Whole runs: the L2 between kernels, choosing kernels, interruption, policies, and both builds."""

import pytest
from bench import HEAP, Handmade, Line, gpu, issues, same_subcore, workload

import gpusim
from gpusim.trace.kernel import HostCopy

READ = [[[Line("LDG.E R0, [R2]", at=HEAP), "MOV R1, R0"]]]
COLD = {"l2.between_kernels": "cold"}


def reads(*names):
    return [Handmade(READ, name=name) for name in names]


def l2_hits(result):
    return [record.counters["l2.read_hits"] for record in result.records]


@pytest.mark.parametrize(("setting", "hits"), [("warm", [0, 4]), ("cold", [0, 0])])
def test_the_l2_is_kept_between_kernels_or_not(setting, hits):
    result = gpusim.simulate(workload(*reads("a", "b")), gpu({"l2.between_kernels": setting}))
    assert l2_hits(result) == hits
    assert result.config.l2.between_kernels == setting
    assert result.cycles == sum(record.cycles for record in result.records)


@pytest.mark.parametrize(("setting", "hits"), [("fill", [2]), ("bypass", [0])])
def test_a_host_copy_fills_just_its_sectors_or_nothing(setting, hits):
    commands = workload(HostCopy(HEAP + 40, 30), *reads("a"))  # Bytes 40 to 69 lie in two sectors.
    assert l2_hits(gpusim.simulate(commands, gpu({"l2.host_copies": setting}))) == hits


def test_a_copy_larger_than_the_l2_leaves_only_its_end():
    before, around = HostCopy(HEAP + 128 - 2**40, 2**40), HostCopy(HEAP, 2**40)
    assert l2_hits(gpusim.simulate(workload(before, *reads("a")), gpu())) == [4]
    assert l2_hits(gpusim.simulate(workload(around, *reads("a")), gpu())) == [0]


def test_copies_that_would_fill_a_huge_l2_are_refused():
    with pytest.raises(gpusim.InputError, match="over 512 MiB of L2"):
        gpusim.simulate(workload(HostCopy(HEAP, 2**40), *reads("a")), gpu({"l2.size": "1GiB", "l2.ways": 64}))


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [("1,3-4", [1, 3, 4]), (" 2 , 2 ", [2]), (3, [3]), ("gemm", [2]), ("gem", [2, 3]), ([1, "relu"], [1, 4])],
)
def test_kernels_are_chosen_by_number_or_name(selection, numbers):
    commands = workload(*reads("copy", "gemm", "sgemm", "_Z4reluPf"))
    assert [
        record.number for record in gpusim.simulate(commands, gpu(), kernels=selection).records
    ] == numbers


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernels": "0"}, "numbered 1 to 2"),
        ({"kernels": "2-9"}, "numbered 1 to 2"),
        ({"kernels": ""}, "selection is empty"),
        ({"kernels": "gemm"}, "first names are: a, b"),
        ({"mode": "quick"}, "detailed or fast"),
        ({"jobs": 0}, "Use a whole number"),
        ({"jobs": 1.5}, "Use a whole number"),
        ({"resume": "run.json"}, "load_result"),
        ({"timeline": True}, "Give a list of SMs"),
        ({"timeline": "0"}, "no SM '0'"),
        ({"timeline": [2]}, "no SM 2"),
        ({"timeline": [], "mode": "fast"}, "needs the detailed mode"),
    ],
)
def test_a_bad_option_names_its_remedy(options, message):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.simulate(workload(*reads("a", "b")), gpu(), **options)


def test_an_l2_that_does_not_divide_is_rounded_with_a_note():
    result = gpusim.simulate(workload(*reads("a")), gpu({"l2.size": "40MiB", "l2.slices": 24}))
    assert "rounded to 40944KiB" in result.notes[0]  # 853 sets of 16 lines in each slice


def test_code_of_another_generation_is_noted():
    assert (
        "sm_70 runs on bench (sm_80)" in gpusim.simulate(workload(Handmade(READ, version=70)), gpu()).notes[0]
    )


def test_unknown_opcodes_are_listed_together_or_counted():
    commands = workload(Handmade([[["FROB.X R0, R1"] * 2]], name="a"), Handmade([[["TWIDDLE R0"]]], name="b"))
    with pytest.raises(
        gpusim.InputError, match=r"(?s)FROB \(a, PC 0x0000\).*TWIDDLE \(b.*--unknown-opcodes run"
    ):
        gpusim.simulate(commands, gpu())
    records = gpusim.simulate(commands, gpu(), unknown_opcodes="run").records
    assert [record.counters["sm.unknown_instructions"] for record in records] == [2, 1]


class Interrupting(Handmade):
    armed = True

    def blocks(self, numbers=None):
        yield from super().blocks(numbers)
        if self.armed:
            self.armed = False
            raise KeyboardInterrupt


def test_an_interrupted_run_keeps_its_kernels_and_resumes():
    commands = workload(*reads("a"), Interrupting(READ, name="b"), *reads("c"))
    with pytest.raises(gpusim.Interrupted) as stopped:
        gpusim.simulate(commands, gpu(COLD))
    partial = stopped.value.result
    assert ([record.name for record in partial.records], partial.complete) == (["a"], False)
    assert (
        gpusim.simulate(commands, gpu(COLD), resume=partial).records
        == gpusim.simulate(commands, gpu(COLD)).records
    )
    with pytest.raises(gpusim.InputError, match="another config"):
        gpusim.simulate(commands, gpu(), resume=partial)


def test_several_processes_give_identical_results():
    three = workload(HostCopy(HEAP, 128), *reads("a", "b", "c"))
    assert gpusim.simulate(three, gpu(COLD), jobs=2).records == gpusim.simulate(three, gpu(COLD)).records


def test_a_timeline_changes_no_cycle():
    plain, recorded = (gpusim.simulate("vecadd", timeline=sms).records[0] for sms in (None, [0, 1]))
    assert (plain.cycles, plain.stalls) == (recorded.cycles, recorded.stalls)
    assert len(recorded.block_spans) == plain.counters["sm.blocks"]


def test_your_own_scheduler_plugs_in_by_name():
    @gpusim.register("odd-first")
    class OddFirst(gpusim.Scheduler):
        def select(self, ready, cycle):
            return max(ready, key=lambda warp: (warp.slot % 2, -warp.age))

    record = same_subcore(*[["NOP"] * 3] * 3, changes={"sm.scheduler": "odd-first"})
    assert [issues(record, slot)[0] for slot in range(3)] == [4, 0, 8]


def test_a_scheduler_that_picks_a_stalled_warp_is_refused():
    @gpusim.register("stubborn")
    class Stubborn(gpusim.Scheduler):
        def select(self, ready, cycle):
            self.first = getattr(self, "first", ready[0])
            return self.first

    with pytest.raises(gpusim.InputError, match="must return one of"):
        same_subcore(*[["FADD R0, R0, R1"] * 2] * 2, changes={"sm.scheduler": "stubborn"})


def test_your_own_dram_model_and_hash_plug_in_by_name():
    @gpusim.register("slow")
    class Slow(gpusim.DramModel):
        def serve(self, request, now):
            return now + 1000

    @gpusim.register("broken")
    class Broken(gpusim.AddressHash):
        def index(self, number, count):
            return -1

    usual, slow = (
        gpusim.simulate(workload(*reads("a")), gpu({"dram.model": name})) for name in ("fcfs", "slow")
    )
    assert slow.cycles - usual.cycles == 1000 - (15 + 128 // 16)
    with pytest.raises(gpusim.InputError, match=r"gave -1\. It must give 0 to 3"):
        gpusim.simulate(workload(*reads("a")), gpu({"l2.hash": "broken"}))


def test_your_own_replacement_sees_the_set_in_order_of_insertion():
    seen, position = [], 0

    @gpusim.register("watching")
    class Watching(gpusim.Replacement):
        def victim(self, ways):
            seen.append([(line.number - HEAP // 128, line.inserted, line.used) for line in ways])
            return position

    loads = [Line("LDG.E R0, [R2]", at=HEAP + 128 * line) for line in (0, 1, 0, 2, 3)]
    one_set = {"l1.size": "1280B", "l1.ways": 2, "shared.carveouts": ["1KiB"], "l1.replacement": "watching"}
    gpusim.simulate(workload(Handmade([[loads]])), gpu(one_set))
    assert seen == [[(0, 1, 3), (1, 2, 2)], [(1, 2, 2), (2, 4, 4)]]
    position = 2
    with pytest.raises(gpusim.InputError, match=r"victim gave 2\. It must give 0 to 1"):
        gpusim.simulate(workload(Handmade([[loads]])), gpu(one_set))


def test_an_unknown_policy_lists_the_known_ones():
    with pytest.raises(gpusim.InputError, match=r"sm.scheduler is 'gtoo'.*gto, lrr"):
        gpusim.simulate("vecadd", gpu({"sm.scheduler": "gtoo"}))


FIRST_BLOCKS_OF_EXAMPLES = """
import gpusim
from gpusim.run.fast.sample import Sampled
from gpusim.trace.kernel import Trace
from gpusim.workloads.recorded import RecordedWorkload

for example, config in (("vecadd", "turing"), ("hopper/gemm", "hopper"), ("volta/softmax", "volta")):
    kernel = gpusim.load_workload(example).recording.kernels[0]
    first = RecordedWorkload(Trace(example, [Sampled(kernel, list(kernel.blocks(range(6))))]))
    print(gpusim.simulate(first, config, timeline=[0]).records)
"""


def test_compiled_and_interpreted_builds_agree(run_both_builds):
    compiled, interpreted = run_both_builds(FIRST_BLOCKS_OF_EXAMPLES)
    assert compiled == interpreted
    assert "long_scoreboard" in compiled
