"""What the chip's units send each other."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

NEVER: Final[i64] = 1 << 44
_SENDER_BITS: Final = 17


@mypyc_attr(acyclic=True)
class Message:
    due: i64 = 0
    order: i64 = 0  # The due cycle, then the sender: the arbitration among equal arrivals.
    serial: i64 = 0  # Then the order in which that sender sent them.


def stamp(message: Message, due: i64, sender: i64) -> None:
    message.due = due
    message.order = due << _SENDER_BITS | sender


def sender_of(message: Message) -> i64:
    return message.order & (1 << _SENDER_BITS) - 1
