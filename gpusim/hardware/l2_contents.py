"""The lines in the L2: the one thing that outlives a chip, which is built afresh for every launch."""

from typing import final

from gpusim.config.derived import l2_sets
from gpusim.config.schema import Architecture
from gpusim.hardware.address_map import AddressMap
from gpusim.hardware.cache import Cache, Preload
from gpusim.hardware.policies import Policies


@final
class L2Contents:
    def __init__(
        self, config: Architecture, policies: Policies, preloads: list[Preload] | None = None
    ) -> None:
        hash = policies.hash()
        l2 = config.l2
        sets = l2_sets(config)
        self.lines: int = sets * l2.ways * l2.slices
        self.addresses = AddressMap(config, hash)
        self.caches = [
            Cache(sets, l2.ways, l2.interleave // 128, l2.slices, hash, policies.l2_replacement())
            for _ in range(l2.slices)
        ]
        for cache in self.caches:
            cache.preload(preloads or [])

    def holds(self, line: int) -> bool:
        return self.caches[self.addresses.home(line)].holds(line)

    def fill(self, address: int, size: int) -> None:
        """A copy from the host leaves its sectors in their home slices, clean."""
        if size <= 0:
            return
        first, last = address >> 5, (address + size - 1) >> 5
        for number in range(max(first >> 2, (last >> 2) - self.lines + 1), (last >> 2) + 1):
            cache = self.caches[self.addresses.home(number)]
            line = cache.touch(number)
            cache.evicted = None
            for sector in range(max(first, number << 2), min(last, number << 2 | 3) + 1):
                line.valid |= 1 << (sector & 3)
