"""The stalls charged by interval, against a plain recount of every cycle."""

from collections import Counter

from bench import same_subcore
from hypothesis import given
from hypothesis import strategies as st

# Latency and interval on the bench GPU.
PIPES = {"FADD": (4, 2), "IABS": (4, 2), "DADD": (8, 4), "HADD2": (6, 1)}
INSTRUCTION = st.tuples(
    st.sampled_from(sorted(PIPES)), st.sampled_from([0, 2, 4]), st.sampled_from([0, 2, 4])
)


def recount(program, warps):
    """One scheduler, greedy then youngest, looking at every warp in every cycle."""
    states = Counter()
    position = [0] * warps
    written = [Counter() for _ in range(warps)]
    free = Counter()
    last, cycle = None, 0
    while any(each <= len(program) for each in position):
        ready = []
        for warp in (each for each in range(warps) if position[each] <= len(program)):
            opcode, dest, source = (*program, ("EXIT", None, None))[position[warp]]
            if max(written[warp][dest], written[warp][source]) > cycle:
                states[position[warp], "wait"] += 1
            elif free[opcode] > cycle:
                states[position[warp], "math_pipe_throttle"] += 1
            else:
                ready.append(warp)
        if ready:
            last = last if last in ready else ready[-1]
            for warp in ready:
                states[position[warp], "selected" if warp == last else "not_selected"] += 1
            opcode, dest, _ = (*program, ("EXIT", None, None))[position[last]]
            latency, interval = PIPES.get(opcode, (0, 2))
            written[last][dest] = cycle + latency
            free[opcode] = cycle + interval
            position[last] += 1
        cycle += 1
    return {key: cycles for key, cycles in states.items() if key[0] < len(program)}


@given(st.lists(INSTRUCTION, min_size=1, max_size=12), st.integers(1, 6))
def test_every_pc_has_the_cycles_that_a_recount_gives(program, warps):
    record = same_subcore(*[[f"{opcode} R{dest}, R{source}" for opcode, dest, source in program]] * warps)
    charged = {
        (row.pc // 16, state): cycles
        for row in record.instructions[:-1]
        for state, cycles in row.stalls.items()
        if state != "no_instruction"  # The wait for the first line, before the recount starts.
    }
    assert charged == recount(program, warps)
    assert sum(record.stalls.values()) == record.warp_cycles
