"""What an instruction's operands ask of an mbarrier, whether it is emulated or read from a trace."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Async, Signal

MAX_COUNT: Final = (1 << 20) - 1
PHASE_BIT: Final = 63  # Of an mbarrier object.

# A lane's arrivals and bytes, each as a constant and a multiple of its operand.
Effect = tuple[int, int, int, int]
# A warp's barriers, each with its lanes and the sum of their operands.
Tally = tuple[tuple[int, int, int], ...]

_EFFECTS: Final[dict[str, Effect]] = {
    "A1T0": (1, 0, 0, 0),
    "ART0": (0, 1, 0, 0),
    "A0T1": (0, 0, 1, 0),
    "A0TR": (0, 0, 0, 1),
    "A0TX": (0, 0, 0, -1),
    "TRANSCNT": (0, 0, -1, 0),
}


def effect_of(modifiers: list[str]) -> Effect:
    """Of SYNCS.ARRIVE, which by default also expects bytes, or of ARRIVES.LDGSTSBAR."""
    default = (1, 0, 0, int("LDGSTSBAR" not in modifiers))
    return next((_EFFECTS[each] for each in modifiers if each in _EFFECTS), default)


def tally_of(barriers: Iterable[int], operands: Iterable[int]) -> Tally:
    """From those of each executing lane."""
    sums: dict[int, tuple[int, int, int]] = {}
    for barrier, operand in zip(barriers, operands, strict=True):
        _, lanes, total = sums.get(barrier, (0, 0, 0))
        sums[barrier] = barrier, lanes + 1, total + operand
    return tuple(sums.values())


@lru_cache(maxsize=1 << 12)
def arrival(effect: Effect, drops: bool, tally: Tally) -> Async:
    signals = []
    for barrier, lanes, total in tally:
        arrivals = effect[0] * lanes + effect[1] * total
        signals.append(Signal(barrier, arrivals, effect[2] * lanes + effect[3] * total, -arrivals * drops))
    return Async(tuple(signals))


def expected_arrivals(state: int) -> int:
    """An object holds minus that number, from its bit 1 up."""
    return -(state >> 1) & MAX_COUNT


@lru_cache(maxsize=1 << 10)
def initialisation(barrier: int, state: int) -> Async:
    """cuBLAS writes objects that start in phase 1, which is as if phase 0 had had its arrivals."""
    expected = expected_arrivals(state)
    reset = Signal(barrier, expected=expected, resets=True)
    return Async((reset, Signal(barrier, expected)) if state >> PHASE_BIT else (reset,))


@lru_cache(maxsize=1 << 12)
def completion(ranks: tuple[int, ...], barrier: int, size: int) -> Async:
    """Of a bulk copy, which signals the barrier at one offset in each of these blocks."""
    offset = barrier & OFFSET_MASK
    return Async(tuple(Signal(rank << RANK_SHIFT | offset, bytes=-size) for rank in ranks), size=size)


@lru_cache(maxsize=1 << 8)
def ranks_in(mask: int) -> tuple[int, ...]:
    return tuple(rank for rank in range(mask.bit_length()) if mask >> rank & 1)
