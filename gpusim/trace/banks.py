"""Bank conflicts in shared memory: 32 banks, each one word wide."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.isa.opcode import Action

BANKS: Final = 32
INACTIVE: Final = -1 << 62  # The address of a lane that is not in the mask.

_LOAD: Final = Action.LOAD
_ATOMIC: Final = Action.ATOMIC
_ASYNC_COPY: Final = Action.ASYNC_COPY


def count_wavefronts(addresses: vec[i64], width: i64, action: Action) -> i64:
    """The passes that an access needs, given the byte address of each lane.

    Lanes are served in groups that ask for 128 bytes at most: a matrix of LDSM is one such group.
    A group takes as many passes as its busiest bank has words to serve.
    """
    words_per_lane: i64 = max(1, width >> 2)
    group_size = BANKS // words_per_lane
    if words_per_lane > 1 and action is _LOAD and (_paired(addresses, 1) or _paired(addresses, 2)):
        group_size *= 2
    merges = action is not _ATOMIC and action is not _ASYNC_COPY  # Lanes at one word are served together.
    total: i64 = 0
    for group in range((32 + group_size - 1) // group_size):
        lanes = group * group_size, min(32, (group + 1) * group_size)
        total += _busiest_bank(addresses, lanes, words_per_lane, merges)
    return total


def _paired(addresses: vec[i64], distance: i64) -> bool:
    """Whether every lane shares its address with lane `i ^ distance`, where both are active."""
    for lane in range(i64(32)):
        own, other = addresses[lane], addresses[lane ^ distance]
        if own != other and own != INACTIVE and other != INACTIVE:
            return False
    return True


def _busiest_bank(addresses: vec[i64], lanes: tuple[i64, i64], words_per_lane: i64, merges: bool) -> i64:
    loads = vec[i64]([0] * BANKS)
    busiest: i64 = 0
    for lane in range(lanes[0], lanes[1]):
        first = addresses[lane] >> 2
        if addresses[lane] == INACTIVE:
            continue
        if merges and loads[first & (BANKS - 1)] and _repeats_a_word(addresses, lanes[0], lane):
            continue
        for word in range(first, first + words_per_lane):
            loads[word & (BANKS - 1)] += 1
            busiest = max(busiest, loads[word & (BANKS - 1)])
    return busiest


def _repeats_a_word(addresses: vec[i64], first: i64, lane: i64) -> bool:
    return any(addresses[earlier] >> 2 == addresses[lane] >> 2 for earlier in range(lane - 1, first - 1, -1))
