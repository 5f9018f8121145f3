"""Words that blocks poll to wait for each other."""

from typing import final

from gpusim.hardware.requests import Packet


@final
class Flags:
    """Holds a poll at its L2 slice until the writes that release it have arrived."""

    def __init__(self) -> None:
        self.writes: dict[int, int] = {}
        self.polls: dict[int, list[Packet]] = {}

    def admits(self, packet: Packet) -> bool:
        assert packet.sync is not None
        for flag, count in packet.sync.waits:
            if self.writes.get(flag, 0) < count:
                self.polls.setdefault(flag, []).append(packet)
                return False
        return True

    def signal(self, packet: Packet) -> list[Packet]:
        """Count the packet's writes. Returns the polls that may now get through."""
        assert packet.sync is not None
        woken: list[Packet] = []
        for flag in packet.sync.signals:
            self.writes[flag] = self.writes.get(flag, 0) + 1
            woken += self.polls.pop(flag, [])
        return woken
