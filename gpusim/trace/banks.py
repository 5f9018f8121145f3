"""Bank conflicts in shared memory: 32 banks, each one word wide."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.isa.opcode import Action

BANKS: Final = 32
INACTIVE: Final = -1 << 62  # The address of a lane that is not in the mask.

_LOAD: Final = Action.LOAD
_IN_TURN: Final = (Action.ATOMIC, Action.ASYNC_COPY)  # Other lanes at one word are served together.


def count_wavefronts(addresses: vec[i64], width: i64, action: Action) -> i64:
    """The passes that an access needs, given the byte address of each lane.

    Lanes are served in groups that ask for 128 bytes at most: a matrix of LDSM is one such group.
    A group takes as many passes as its busiest bank has words to serve.
    """
    words_per_lane: i64 = max(1, width >> 2)
    group_size = BANKS // words_per_lane
    if words_per_lane > 1 and action is _LOAD and (_paired(addresses, 1) or _paired(addresses, 2)):
        group_size *= 2
    merges = action not in _IN_TURN
    total: i64 = 0
    for group in range((32 + group_size - 1) // group_size):
        words = vec[i64](capacity=group_size)
        for lane in range(group * group_size, min(32, (group + 1) * group_size)):
            if addresses[lane] != INACTIVE and not (merges and addresses[lane] >> 2 in words):
                words = append(words, addresses[lane] >> 2)
        total += _busiest_bank(words, words_per_lane)
    return total


def _paired(addresses: vec[i64], distance: i64) -> bool:
    """Whether every lane shares its address with lane `i ^ distance`, where both are active."""
    for lane in range(i64(32)):
        own, other = addresses[lane], addresses[lane ^ distance]
        if own != other and own != INACTIVE and other != INACTIVE:
            return False
    return True


def _busiest_bank(first_words: vec[i64], words_per_lane: i64) -> i64:
    loads = vec[i64]([0] * BANKS)
    busiest: i64 = 0
    for first in first_words:
        for word in range(first, first + words_per_lane):
            loads[word & (BANKS - 1)] += 1
            busiest = max(busiest, loads[word & (BANKS - 1)])
    return busiest
