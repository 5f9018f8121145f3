import random

import pytest

from gpusim.hardware.engine.calendar import Calendar
from gpusim.hardware.engine.message import NEVER, Message, stamp


@pytest.mark.parametrize("spread", [3, 50, 20_000])
def test_a_long_backlog_comes_out_by_cycle_then_sender_then_serial(spread):
    calendar, draw = Calendar(), random.Random(spread)
    serials = draw.sample(range(3000), 3000)  # As relayed messages keep theirs.
    waiting, now = [], 0
    while serials or waiting:
        for _ in range(min(len(serials), draw.randrange(400))):
            message, due, sender = Message(), now + draw.randrange(spread), draw.randrange(4)
            message.serial = serials.pop()
            stamp(message, due, sender)
            calendar.add(message, False)
            waiting.append((due, sender, message.serial, message))
        waiting.sort(reverse=True)
        for _ in range(min(len(waiting), draw.randrange(300))):
            now, _, _, message = waiting.pop()
            assert calendar.first_due == now
            assert calendar.take() is message
    assert calendar.first_due == NEVER
