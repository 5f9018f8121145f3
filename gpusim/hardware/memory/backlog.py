"""Packets that wait in order."""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.memory.packet import Packet


@final
@mypyc_attr(acyclic=True)
class Backlog:
    """Thousands can, so taking the oldest moves none of the others."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self._newer = vec[Packet]()  # Oldest first.
        self._older = vec[Packet]()  # Oldest last.

    def add(self, packet: Packet) -> None:
        self._newer = append(self._newer, packet)
        self.count += 1

    def oldest(self) -> Packet:
        if len(self._older) == 0:
            self._older = vec[Packet]([self._newer[-1 - each] for each in range(self.count)])
            self._newer = vec[Packet]()
        return self._older[-1]

    def take(self) -> Packet:
        packet = self.oldest()
        self._older, _ = pop(self._older)
        self.count -= 1
        return packet
