"""A sub-core's tensor core."""

from typing import final

from mypy_extensions import i64

from gpusim.hardware.component import Component
from gpusim.hardware.queue import Message, Queue
from gpusim.hardware.requests import Access


@final
class TensorCore(Component):
    """Completes MMAs and counts their work. The scheduler has already spaced them by their interval."""

    def __init__(self, inbox: Queue, number: i64, subcore: Queue) -> None:
        super().__init__(inbox, number)
        self.subcore = subcore

    def work(self) -> None:
        # An MMA is due when its result must leave. Its time is fixed by then, so later ones go along.
        for message in self.inbox.items:
            self.receive(message)
        self.inbox.discard(len(self.inbox.items))

    def receive(self, message: Message) -> None:
        assert isinstance(message, Access)
        op = message.op
        launch = message.warp.launch
        launch.tensor.instructions.value += 1
        launch.tensor.fma.value += op.fma
        if message.answered:
            self.subcore.put(message, message.issued, op.latency, self.number)
