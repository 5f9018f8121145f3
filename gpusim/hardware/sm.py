"""The part of an SM that its sub-cores share."""

from typing import final

from mypy_extensions import i64

from gpusim.hardware.blocks import BlockTable, ResidentBlock
from gpusim.hardware.component import Component
from gpusim.hardware.fetch import FetchCache, Fill
from gpusim.hardware.lsu import Lsu
from gpusim.hardware.queue import Message, Queue
from gpusim.hardware.requests import Access, Packet


@final
class Sm(Component):
    def __init__(self, inbox: Queue, number: i64, blocks: BlockTable, lsu: Lsu, fetch: FetchCache) -> None:
        super().__init__(inbox, number)
        self.blocks = blocks
        self.lsu = lsu
        self.fetch = fetch
        self.cycle: i64 = 0  # Of the last message.

    def work(self) -> None:
        if len(self.lsu.l1.waiting):
            self.lsu.l1.send_waiting()
            self.next_cycle = self.lsu.next_start(self.cycle)
        super().work()

    def receive(self, message: Message) -> None:
        self.cycle = cycle = message.due
        if isinstance(message, Access):
            self.lsu.enqueue(message)
        elif isinstance(message, Packet):
            self.lsu.reply(message)
        elif isinstance(message, Fill):
            self.fetch.serve(message, self.number)
        elif isinstance(message, ResidentBlock):
            self.blocks.start(message)
        self.next_cycle = self.lsu.next_start(cycle)

    def advance(self, until: i64) -> None:
        cycle = self.next_cycle
        while cycle < until:
            self.lsu.start(cycle)
            cycle = self.lsu.next_start(cycle)
        self.next_cycle = cycle
