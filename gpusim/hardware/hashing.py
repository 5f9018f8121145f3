"""Policies that spread addresses over slices, channels, banks and sets."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from gpusim.errors import InputError

_LOW: Final = (1 << 30) - 1  # Products of 30-bit numbers cannot overflow, compiled or not.


def scramble(number: i64) -> i64:
    number = ((number ^ number >> 30) & _LOW) * 0x2545F491
    number = ((number ^ number >> 29) & _LOW) * 0x1B873593
    return (number ^ number >> 31) >> 8 & _LOW


def _rotated(number: i64, count: i64) -> i64:
    run = number // count
    return (number + run + scramble(run // count)) % count


def closed_up(line: i64, run: i64, takers: i64) -> i64:
    """A line's position among those of its own slice or channel, when each takes `run` lines in turn."""
    return line // (run * takers) * run + line % run


@mypyc_attr(allow_interpreted_subclasses=True)
class AddressHash:
    """Chooses the L2 slice and set of a line, the channel of a chunk and the bank of a row."""

    def index(self, number: int, count: int) -> int:
        """Map the line, chunk or row `number` to a value from 0 to `count - 1`."""
        raise NotImplementedError


@mypyc_attr(allow_interpreted_subclasses=True)
class Mix(AddressHash):
    """Rotates each run of `count` numbers by one more than the last, and at random every `count` runs.

    A contiguous range is spread evenly, for any count, and so is a range with a power-of-two stride.
    """

    def index(self, number: int, count: int) -> int:
        return _rotated(number, count)


@mypyc_attr(allow_interpreted_subclasses=True)
class Modulo(AddressHash):
    """No hash at all, to show what one is worth."""

    def index(self, number: int, count: int) -> int:
        return number % count


def checked_index(hash: AddressHash, number: i64, count: i64) -> i64:
    index = hash.index(number, count)
    if index < 0 or index >= count:
        name = type(hash).__name__
        raise InputError(f"{name}.index({number}, {count}) gave {index}. It must give 0 to {count - 1}.")
    return index
