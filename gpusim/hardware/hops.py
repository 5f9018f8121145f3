"""The hops between the chip's units, in SM cycles."""

from typing import final

from gpusim.config.derived import crossbar_clock
from gpusim.config.schema import Architecture
from gpusim.hardware.engine.store import Store, Wire


def first_leg(latency: int) -> int:
    """Of a way through shared ports. They come early, as the last leg is how far an SM can run ahead."""
    return max(1, latency // 5)


@final
class Hop:
    """A latency that is set in another clock than the SMs', with the wires that have it."""

    def __init__(self) -> None:
        self.cycles = 0
        self.wires: list[Wire] = []

    def to(self, store: Store) -> Wire:
        self.wires.append(Wire(store, self.cycles))
        return self.wires[-1]

    def retime(self, cycles: int) -> None:
        self.cycles = cycles
        for wire in self.wires:
            wire.retime(cycles)


@final
class Hops:
    """The memory system's. Each follows from one key."""

    def __init__(self, config: Architecture) -> None:
        self.into_crossbar = Hop()  # From an SM or a slice to the GPC's port,
        self.out_of_crossbar = Hop()  # and from there on.
        self.fabric = Hop()
        self.into_dram = Hop()
        self.out_of_dram = Hop()
        self.retime(config)

    def retime(self, config: Architecture) -> None:
        clock: float = config.sm.clock
        crossbar = max(2, round(config.crossbar.latency * (clock / crossbar_clock(config))))
        self.into_crossbar.retime(first_leg(crossbar))
        self.out_of_crossbar.retime(crossbar - self.into_crossbar.cycles)
        self.fabric.retime(max(1, round(config.l2.fabric_latency * (clock / config.l2.clock))))
        dram = max(2, round(config.dram.latency * (clock / 1e9)))
        self.into_dram.retime(dram // 2)
        self.out_of_dram.retime(dram - dram // 2)
