"""Traffic that gathers on a few L2 slices. Their bandwidth does not shrink with the chip."""

from collections.abc import Iterator

import numpy as np

from gpusim.config import Config
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.run.fast.footprint import PIECE_BYTES, Footprint, Integers, Table
from gpusim.run.fast.reuse import Coverage

_PROBES_A_SLICE = 32
_SORTED_AT_ONCE = 1 << 19  # Touches. Sorting takes five times their room.


def contended_cycles(
    footprint: Footprint, coverage: Coverage, wave: int, l2: L2Contents, config: Config
) -> float:
    """How much longer than the others the busiest slice serves the lines that many blocks use at once."""
    touches, least = footprint.uncached, max(2, min(wave, coverage.blocks) / 4)
    clocks = np.zeros((coverage.blocks // wave + 1, config.l2.slices))
    ends = np.searchsorted(touches["block"], wave * np.arange(1, len(clocks)))
    waves = enumerate(np.split(touches, ends))
    for number, own in ((number, part) for number, each in waves for part in _parts(each)):
        order = np.argsort(own["piece"], kind="stable")
        pieces, blocks, atomics = (own[name][order] for name in ("piece", "block", "is_atomic"))
        is_first = np.diff(pieces, prepend=-1) != 0
        groups = np.cumsum(is_first) - 1
        is_hot = np.bincount(groups, is_first | (np.diff(blocks, prepend=-1) != 0)) >= least
        costs = np.where(atomics, config.l2.atomic_interval, 32 / config.l2.bytes_per_clock)
        lines, places = np.unique(pieces[is_first][is_hot] >> 1, return_inverse=True)
        np.add.at(clocks[number], _homes(lines, l2)[places], np.bincount(groups, costs)[is_hot])
    clocks *= PIECE_BYTES / 32
    excess = (clocks.max(axis=1) - clocks.mean(axis=1)).sum() / coverage.share
    return float(excess * config.sm.clock / config.l2.clock)


def imbalance(footprint: Footprint, l2: L2Contents, config: Config) -> float:
    """The busiest slice's part of the data, against an even part. A stride can defeat the address hash."""
    run = config.l2.interleave // PIECE_BYTES
    runs = np.concatenate([np.empty(0, np.int64), *(region.pieces() // run for region in footprint.regions)])
    runs = runs[np.diff(runs, prepend=-1) != 0]
    wanted = _PROBES_A_SLICE * config.l2.slices
    if len(runs) < wanted:
        return 1.0
    probes = np.random.default_rng(0).choice(runs, wanted)
    return float(np.bincount(_homes(probes * run >> 1, l2)).max() / _PROBES_A_SLICE)


def _parts(touches: Table) -> Iterator[Table]:
    """All touches of a piece are in the same one."""
    count = min(255, len(touches) // _SORTED_AT_ONCE | 1)  # Odd, so that strides spread.
    keys = np.remainder(touches["piece"], count, out=np.empty(len(touches), np.uint8), casting="unsafe")
    return (touches.compress(keys == each) for each in range(count))


def _homes(lines: Integers, l2: L2Contents) -> Integers:
    return np.array([l2.addresses.home(line) for line in lines.tolist()], np.int64)
