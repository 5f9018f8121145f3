"""What the lines of the 2.0 tracer say about bulk copies and mbarriers.

bulk copy: ... width barrier multicast [ranks] bytes bytes_outside (3 count addresses | 4 base count deltas)
SYNCS:     ... width encoding addresses immediate immediate Val, then each register as (1 value | 32 values)
"""

from functools import lru_cache
from itertools import accumulate, takewhile
from typing import Final, NamedTuple

from gpusim.isa.opcode import Action, Space
from gpusim.trace.accelsim.fields import parse_number
from gpusim.trace.accelsim.operands import Form, LineError
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Async
from gpusim.trace.lanes import Lanes
from gpusim.trace.limits import MAX_ADDRESS, MAX_COPY_BYTES
from gpusim.trace.rows import copy_pattern
from gpusim.trace.signals import (
    arrival,
    completion,
    effect_of,
    initialisation,
    ranks_in,
    tally_of,
)

_LIST, _DELTAS = 3, 4
_LONGEST_REMEMBERED: Final = 1 << 17


class Access(NamedTuple):
    base: int
    lanes: Lanes
    effect: Async | None


class Member(NamedTuple):
    """The block whose lines are being read."""

    rank: int
    cluster_size: int

    def checked(self, rank: int) -> int:
        if rank >= self.cluster_size:
            raise LineError(f"it reaches the block of rank {rank} in a cluster of {self.cluster_size}")
        return rank


def shared_access(address: int, lanes: Lanes, block: Member) -> Access:
    """An access at an address with a rank, which stays in the block's own memory or does not."""
    ranks = {block.checked((address + each & 0xFFFFFFFF) >> RANK_SHIFT) for each in lanes.offsets}
    space = Space.SHARED if ranks == {block.rank} else Space.CLUSTER
    base = address & (OFFSET_MASK if space is Space.SHARED else 0xFFFFFFFF)
    return Access(base, _in_space(lanes, space), None)


@lru_cache(maxsize=1 << 10)
def _in_space(lanes: Lanes, space: Space) -> Lanes:
    return lanes if lanes.space is space else Lanes(space, lanes.width, lanes.mask, lanes.offsets)


def bulk_copy(form: Form, width: int, text: str, block: Member) -> Access:
    """`text` starts after the 0x of the barrier's address."""
    is_multicast = text.split(None, 2)[1:2] == ["1"]
    *fields, rest = text.split(None, 5 + is_multicast) or [""]
    if len(fields) < 5 + is_multicast or fields[1] not in ("0", "1") or not width:
        raise LineError("it lacks a bulk copy's width, barrier, multicast flag, sizes or addresses")
    barrier, mask = (
        parse_number(each, 16, "barrier or ranks") for each in (fields[0], fields[1 + is_multicast])
    )
    size, outside, encoding = (parse_number(each, 10, "size or encoding") for each in fields[-3:])
    if encoding not in (_LIST, _DELTAS):
        raise LineError(f"the address encoding is {encoding}, and a bulk copy's is {_LIST} or {_DELTAS}")
    base, count, pattern = (_listed if encoding == _LIST else _stepped)(rest, width, outside // width)
    size = max(size, count * width)  # The barrier counts the fill too.
    if size > MAX_COPY_BYTES:
        raise LineError(f"it copies {size} bytes, more than any shared memory has")
    is_remote = ".S.S" in form.name
    if form.opcode.action is not Action.BULK_LOAD and not is_remote:
        return Access(base, pattern, completion((), 0, size))
    ranks = ranks_in(mask) if is_multicast else ((barrier & 0xFFFFFFFF) >> RANK_SHIFT,)
    done = completion(tuple(map(block.checked, ranks)), barrier, size)
    if is_remote:  # The trace does not say where in the other block it goes.
        return Access(barrier & 0xFF000000, copy_pattern(Space.CLUSTER, [0], size), done)
    return Access(base, pattern, done)


def _listed(text: str, width: int, outside: int) -> tuple[int, int, Lanes]:
    first, *tokens = text.split()
    count = parse_number(first, 10, "number of addresses")
    addresses = [
        parse_number(each, 16, "address") for each in takewhile(lambda each: each[:2] == "0x", tokens)
    ]
    if len(addresses) < count - outside:
        raise LineError(f"the line ends before its {count - outside} addresses do")
    base = addresses[0] if addresses else 0
    return base, count, copy_pattern(Space.GLOBAL, [each - base for each in addresses], width)


def _stepped(text: str, width: int, outside: int) -> tuple[int, int, Lanes]:
    first, second, deltas = [*text.split(None, 2), "", ""][:3]
    base, count = parse_number(first, 16, "address"), parse_number(second, 10, "number of addresses")
    inside = max(0, count - outside) if base else 0  # The tracer loses an address that comes alone.
    read = _deltas if len(deltas) <= _LONGEST_REMEMBERED else _deltas.__wrapped__
    return base, count, read(deltas, width, inside)


@lru_cache(maxsize=1 << 6)
def _deltas(text: str, width: int, count: int) -> Lanes:
    try:
        offsets = [*accumulate(map(int, text.split()[: max(0, count - 1)]), initial=0)][:count]
    except ValueError:
        offsets = []
    if len(offsets) < count or max(map(abs, offsets), default=0) > MAX_ADDRESS:
        raise LineError(f"it does not have the {count - 1} steps between its addresses")
    return copy_pattern(Space.GLOBAL, offsets, width)


def mbarrier(form: Form, address: int, lanes: Lanes, line: str, block: Member) -> Access:
    """Whether a check passed is not recorded, so each gets its wait."""
    modifiers = form.name.split(".")[1:]
    if "RED" not in modifiers:  # Only that form can reach another block.
        address = block.rank << RANK_SHIFT | address & OFFSET_MASK
    access = shared_access(address, lanes, block)
    if "CCTL" in modifiers:
        return access
    barriers = [address + each & 0xFFFFFFFF for each in lanes.offsets]
    is_syncs = form.opcode.action is Action.MBARRIER
    operands = _last_register(line, lanes.mask) if is_syncs else [0] * len(barriers)
    if "EXCH" in modifiers:
        effect = initialisation(barriers[0], operands[0])
    elif "PHASECHK" in modifiers:
        effect = _waits(tuple(sorted({*zip(barriers, (each >> 31 & 1 for each in operands), strict=True)})))
    else:
        effect = arrival(effect_of(modifiers), "OPTOUT" in modifiers, tally_of(barriers, operands))
    return access._replace(effect=effect)


@lru_cache(maxsize=1 << 10)
def _waits(waits: tuple[tuple[int, int], ...]) -> Async:
    return Async(waits=waits)


def _last_register(line: str, mask: int) -> list[int]:
    """Its value in each executing lane."""
    tokens, values = line.partition(" Val ")[2].split(), []
    while tokens and tokens[0] in ("1", "32") and len(tokens) > (count := int(tokens[0])):
        values, tokens = tokens[1 : 1 + count], tokens[1 + count :]
    if tokens or not values:
        raise LineError("it does not end in Val and 1 or 32 values for each register")
    try:
        return [int(values[lane % len(values)], 16) & 0xFFFFFFFF for lane in ranks_in(mask)]
    except ValueError:
        raise LineError("a register's value is not a hexadecimal number") from None
