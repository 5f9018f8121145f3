"""Bank conflicts in shared memory: 32 banks, each one word wide."""

from typing import Final

from gpusim.isa.opcode import Action

BANKS: Final = 32


def count_wavefronts(addresses: dict[int, int], width: int, action: Action) -> int:
    """The passes that an access needs, given the byte address of each active lane.

    Lanes are served in groups that ask for 128 bytes at most: a matrix of LDSM is one such group.
    A group takes as many passes as its busiest bank has words to serve.
    """
    words_per_lane = max(1, width >> 2)
    group_size = BANKS // words_per_lane
    if words_per_lane > 1 and action is Action.LOAD and (_paired(addresses, 1) or _paired(addresses, 2)):
        group_size *= 2
    # Lanes at one word are served together, unless each must change it in turn.
    merges = action is not Action.ATOMIC and action is not Action.ASYNC_COPY
    total = 0
    for first_lane in range(0, 32, group_size):
        words: list[int] = []
        for lane in range(first_lane, first_lane + group_size):
            address = addresses.get(lane)
            if address is not None:
                words.append(address >> 2)
        total += _busiest_bank(list(set(words)) if merges else words, words_per_lane)
    return total


def _paired(addresses: dict[int, int], distance: int) -> bool:
    """Whether every lane shares its address with lane `i ^ distance`, where that is active."""
    return all(addresses.get(lane ^ distance, address) == address for lane, address in addresses.items())


def _busiest_bank(first_words: list[int], words_per_lane: int) -> int:
    loads = [0] * BANKS
    busiest = 0
    for first in first_words:
        for word in range(first, first + words_per_lane):
            load = loads[word & (BANKS - 1)] + 1
            loads[word & (BANKS - 1)] = load
            busiest = max(busiest, load)
    return busiest
