"""The register files of many warps, read and written for the warps that are executing."""

from collections.abc import Callable, Hashable
from typing import Any, Final, TypeVar, cast

import numpy as np

from gpusim.emulator.affine import WORD_MASK, Affine, as_affine
from gpusim.emulator.arrays import (
    LANES,
    Array,
    all_equal,
    blend,
    first_lanes,
    joined,
    lane_bits,
    pack_lanes,
    rows_of,
    spread,
    unpack_lanes,
    word,
)
from gpusim.emulator.faults import Fault, Unsupported
from gpusim.emulator.operands import PT, Kind, Operand
from gpusim.emulator.register_file import Floats, Group, RegisterFile, Value, bits_of, of_warps
from gpusim.isa.instruction import UNIFORM_REGISTERS
from gpusim.trace.block import FULL_MASK

CONSTANT_BANK_BYTES: Final = 1 << 16
_DRIVER_BYTES: Final = 0x380  # Of bank 0, at most.
SIGN: Final = np.uint32(1 << 31)
_MOST_GROUPS: Final = 256
T = TypeVar("T")

# Looked up once, because an enum's attributes are slow.
_REGISTER: Final = Kind.REGISTER
_UNIFORM: Final = Kind.UNIFORM
_IMMEDIATE: Final = Kind.IMMEDIATE
_WORD: Final = np.dtype(np.uint32)
_FLOAT: Final = np.dtype(np.float32)
_TRUTH: Final = np.array([[False]]), np.array([[True]])
_MASKS: Final = word(0)[0], word(FULL_MASK)[0]


class _Memo:
    def __init__(self, ids: Array, sources: list[Any], value: object) -> None:
        self.ids, self.sources, self.value = ids, sources, value


class Registers:
    """Values are arrays that broadcast to [executing warp, lane]. Predicates are one word a warp.

    An array that was read from a register, or written to one, must not be changed.
    """

    def __init__(
        self, warps: int, registers: int, barriers: int, banks: dict[int, Array], unset: set[int]
    ) -> None:
        self.total = warps
        self.group = everyone = Group(np.arange(warps), warps)
        self._groups = {everyone.ids.tobytes(): everyone}
        self.general = RegisterFile(registers, LANES, everyone)
        self.uniform = RegisterFile(UNIFORM_REGISTERS, 1, everyone)
        self.predicates = np.zeros((16, warps), np.uint32)
        self.predicates[PT] = FULL_MASK
        self.convergence = np.zeros((barriers, warps, LANES), np.uint32)
        self.banks = banks  # Constant memory, as bytes.
        self.unset = unset
        self._bank_words = {number: bank.view(np.uint32) for number, bank in banks.items()}
        self._memos: dict[Hashable, _Memo] = {}
        self.select(everyone.ids, np.full(warps, FULL_MASK, np.uint32), full=True)

    def enter(self, ids: Array) -> None:
        """Choose the warps, in ascending order, among which the next ones are selected."""
        if len(ids) == self.total and self.group.is_whole:
            return
        key = ids.tobytes()
        group = self._groups.get(key)
        if group is None:
            if len(self._groups) > _MOST_GROUPS:
                self._groups.clear()
            group = self._groups[key] = Group(ids, self.total)
        if group is not self.group:
            self.group = group
            self.general.enter(group)
            self.uniform.enter(group)
            self._memos.clear()

    def select(self, ids: Array, mask: Array, full: bool, alone: bool = False) -> None:
        """Choose the warps of the group that execute, and their lanes. No mask is 0.

        They are `alone` if nothing will ever read the other lanes' registers.
        """
        self.count = len(ids)
        if self.count == len(self.group.ids):
            self.ids, self.rows = self.group.ids, self.group.rows
            self._part: Array | None = None  # Their positions in the group, unless they are all of it.
        else:
            self.ids, self.rows, self._part = ids, rows_of(ids), self.group.positions(ids)
        self.mask = mask
        self.full = full
        self._overwrites = full or alone
        self._replaces = self._overwrites and self._part is None  # The group's whole register.
        self._lanes: Array | None = None
        self._lane_bits: Array | None = None

    def recall(self, key: Hashable, sources: list[Any]) -> Any:
        """What was remembered, if that was for these warps and from these very objects. Otherwise None."""
        memo = self._memos.get(key)
        if memo is None or memo.ids is not self.ids or len(memo.sources) != len(sources):
            return None
        return memo.value if all(memo.sources[at] is each for at, each in enumerate(sources)) else None

    def remember(self, key: Hashable, sources: list[Any], value: object) -> None:
        self._memos[key] = _Memo(self.ids, sources, value)

    def remembered(self, key: Hashable, sources: list[Any], make: Callable[[], T]) -> T:
        """What `make` gives. It is called only if that cannot be recalled."""
        value = self.recall(key, sources)
        if value is None:
            value = make()
            self.remember(key, sources, value)
        return cast(T, value)

    def select_some(self, ids: Array, masks: Array) -> None:
        """Choose those of the warps whose mask is not 0."""
        if np.count_nonzero(masks) < len(masks):
            some = masks.nonzero()
            ids, masks = ids[some], masks[some]
        self.select(ids, masks, not np.count_nonzero(~masks))

    @property
    def lanes(self) -> Array:
        """The mask as booleans."""
        if self._lanes is None:
            self._lanes = unpack_lanes(self.mask)
        return self._lanes

    def leader(self, values: Array) -> Array:
        """Each warp's value in its first executing lane."""
        if self.full or values.shape[1] == 1:
            return values[:, 0] if len(values) == self.count else values[:, 0].repeat(self.count)
        chosen: Array = spread(values, self.count)[np.arange(self.count), first_lanes(self.mask)]
        return chosen

    def value(self, operand: Operand, index: int = 0) -> Value:
        """The operand's `index`-th word, in the form that it has."""
        kind = operand.kind
        if kind is _REGISTER or kind is _UNIFORM:
            value = (self.general if kind is _REGISTER else self.uniform)[operand.number + index]
            value = value.bits if isinstance(value, Floats) else value
            return value if self._part is None else of_warps(value, self._part)
        return operand.affine if kind is _IMMEDIATE and not index else self.raw(operand, index)

    def affines(self, operands: list[Operand]) -> list[Affine] | None:
        """None unless their values suit that form."""
        values, is_spread, has_arrays = [], False, False
        for operand in operands:
            value = self.value(operand)
            if isinstance(value, Affine):
                is_spread = is_spread or not value.is_scalar
            elif value.size == 1:
                value = Affine(value.item(), bits=value)
            elif 1 in value.shape:
                has_arrays = True
            else:
                return None
            values.append(value)
        if not has_arrays:
            return cast("list[Affine]", values)
        # A row or a column is as quick as it is, unless it is to join another.
        return list(map(self.as_affine, operands, values)) if is_spread else None

    def as_affine(self, operand: Operand, value: Value) -> Affine:
        """The operand's value, which must not differ both by warp and by lane. It keeps that form."""
        if not isinstance(value, Affine):
            value = as_affine(value)
            if operand.kind in (_REGISTER, _UNIFORM) and self._part is None:
                (self.general if operand.kind is _REGISTER else self.uniform).restate(operand.number, value)
        return value

    def raw(self, operand: Operand, index: int = 0) -> Array:
        """The bits of the operand's `index`-th word, whatever its modifiers."""
        kind = operand.kind
        if kind is _REGISTER or kind is _UNIFORM:
            bits = bits_of((self.general if kind is _REGISTER else self.uniform)[operand.number + index])
            return bits if self._part is None or len(bits) == 1 else bits.take(self._part, axis=0)
        if kind is _IMMEDIATE:
            return word(operand.value >> 32 * index) if index else operand.bits
        if kind is Kind.CONSTANT:
            if operand.number not in self.banks:
                raise Fault(f"reads constant bank {operand.number}, which the cubin does not define")
            words, offset = self._bank_words[operand.number], operand.value + 4 * index
            if operand.terms:
                offsets = self.raw(operand.terms[0]) + word(offset)
                self.check_set(operand.number, self.leader(offsets), 4)
                return np.asarray(words.take(offsets >> 2, mode="wrap"))
            if offset in self.unset and not operand.number:
                raise _unset(offset)
            return words[None, offset >> 2 : (offset >> 2) + 1]
        if kind is Kind.CONVERGENCE:
            return np.asarray(self.convergence[operand.number].take(self.ids, axis=0))
        if "@fdesc" in operand.suffix:
            raise Unsupported("launches a kernel, and gpusim has no dynamic parallelism")
        raise Unsupported(f"has the operand {operand.suffix}, which the emulator cannot read")

    def words(self, operand: Operand, count: int) -> list[Array]:
        return [self.raw(operand, index) for index in range(count)]

    def sources(self, operand: Operand, count: int) -> list[Any]:
        """Objects that stay the same for as long as so many of its words do."""
        if operand.kind is _REGISTER:
            return [self.general[operand.number + index] for index in range(count)]
        return self.words(operand, count)

    def check_set(self, bank: int, offsets: Array, width: int) -> None:
        if not bank and (offsets.size == 1 or offsets.min() < _DRIVER_BYTES):
            words = {(each + at) & ~3 for each in set(offsets.ravel().tolist()) for at in range(0, width, 4)}
            if words & self.unset:
                raise _unset(min(words & self.unset))

    def u32(self, operand: Operand) -> Array:
        bits = self.raw(operand)
        return -bits if operand.negated else ~bits if operand.inverted else bits

    def s32(self, operand: Operand) -> Array:
        return self.u32(operand).view(np.int32)

    def integer(self, operand: Operand, signed: bool) -> Array:
        return self.s32(operand) if signed else self.u32(operand)

    def raw64(self, operand: Operand) -> Array:
        low = self.raw(operand)
        if operand.is_float:  # An FP64 immediate is the upper word.
            return low.astype(np.uint64) << 32
        words = [low, self.raw(operand, 1)]
        return self.remembered(operand.number, words, lambda: joined(words))

    def f32(self, operand: Operand) -> Array:
        value = self.raw(operand).view(_FLOAT)
        return _signed(value, operand) if operand.negated or operand.absolute else value

    def number(self, operand: Operand) -> Array:
        """As `f32`, for arithmetic: its NaNs may have any sign and payload."""
        held = self.general[operand.number] if operand.kind is _REGISTER and self._part is None else None
        value = held.numbers if isinstance(held, Floats) else self.raw(operand).view(_FLOAT)
        return _signed(value, operand) if operand.negated or operand.absolute else value

    def f64(self, operand: Operand) -> Array:
        value = self.raw64(operand).view(np.float64)
        if operand.negated or operand.absolute:  # A NaN keeps its sign.
            return np.where(np.isnan(value), value, _signed(value, operand))
        return value

    def predicate(self, operand: Operand) -> Array:
        masks: Array = self.predicates[operand.number][self.rows]
        return ~masks if operand.inverted else masks

    def truth(self, operand: Operand) -> bool | None:
        """A predicate, if it is the same in all lanes."""
        if operand.number == PT:
            return not operand.inverted
        masks = self.predicates[operand.number][self.rows]
        first: int = masks.item(0)
        return (first != 0) != operand.inverted if first in (0, FULL_MASK) and all_equal(masks) else None

    def flags(self, operand: Operand) -> Array:
        """A predicate as booleans."""
        if (truth := self.truth(operand)) is not None:
            return _TRUTH[truth]
        if operand.number > PT:
            uniform: Array = self.predicate(operand)[:, None] != 0
            return uniform
        return unpack_lanes(self.predicate(operand))

    def choose(self, operand: Operand, true: Value, false: Value) -> Value:
        """Words, by a predicate."""
        if (truth := self.truth(operand)) is not None:
            return true if truth else false
        return blend(lane_bits(unpack_lanes(self.predicate(operand))), bits_of(true), bits_of(false))

    def write(self, operand: Operand, value: Array, index: int = 0) -> None:
        """Put the bits of a 32-bit value in the executing lanes."""
        kind, number = operand.kind, operand.number + index
        bits = value if value.dtype is _WORD else value.view(_WORD)
        if kind is _REGISTER:
            file = self.general
            bits = bits if self._overwrites else self._blended(self.raw(operand, index), bits)
        elif kind is _UNIFORM and number < UNIFORM_REGISTERS:
            file, bits = self.uniform, bits if bits.shape[1] == 1 else bits[:, :1]
        else:
            if kind is Kind.CONVERGENCE:
                self.convergence[number][self.rows] = (
                    bits if self.full else self._blended(self.raw(operand), bits)
                )
            return
        if self._part is not None:
            former = bits_of(file[number])
            whole = np.empty((len(self.group.ids), max(former.shape[1], bits.shape[1])), np.uint32)
            whole[:], whole[self._part] = former, bits
            bits = whole
        file.put(number, bits)

    def write_numbers(self, operand: Operand, numbers: Array) -> None:
        """The FP32 results of arithmetic."""
        if operand.kind is _REGISTER and self._replaces:
            self.general.put(operand.number, Floats(numbers))
        else:
            self.write(operand, Floats(numbers).bits)

    def write_all(self, operand: Operand, words: list[Array]) -> None:
        """To consecutive registers."""
        for index, each in enumerate(words):
            self.write(operand, each, index)

    def write_value(self, operand: Operand, value: Value, index: int = 0) -> None:
        kind, number = operand.kind, operand.number + index
        if not isinstance(value, Affine):
            self.write(operand, value, index)
        elif self._part is not None or value.spread.extent > WORD_MASK:
            self.write(operand, value.bits, index)
        elif kind is _REGISTER and self._overwrites:
            self.general.put(number, value.lower_word())
        elif kind is _UNIFORM and number < UNIFORM_REGISTERS and not value.spread.lane_extent:
            self.uniform.put(number, value.lower_word())
        elif kind is not _IMMEDIATE:
            self.write(operand, value.bits, index)

    def _blended(self, former: Array, bits: Array) -> Array:
        if self._lane_bits is None:
            self._lane_bits = lane_bits(self.lanes)
        return blend(self._lane_bits, bits, former)

    def write_words(self, operand: Operand, value: Array) -> None:
        """Write a value of 4, 8 or 16 bytes to as many registers as it fills."""
        if value.itemsize == 4:
            self.write(operand, value)
            return
        columns = np.ascontiguousarray(value)[..., None].view(np.uint32)
        planes = columns.transpose(2, 0, 1)
        words = list(planes if len(planes) == 2 else planes.copy())  # Wider strides would crowd the cache.
        self.write_all(operand, words)
        if len(words) == 2:  # An address is seldom needed in halves.
            self.remember(operand.number, words, value.view(np.uint64))

    def set_predicate(self, operand: Operand, masks: Array) -> None:
        if operand.number != PT:
            register = self.predicates[operand.number]
            if self._overwrites or operand.number > PT:
                register[self.rows] = masks
            else:
                register[self.rows] = register[self.rows] & ~self.mask | masks & self.mask

    def set_truth(self, operand: Operand, truth: bool) -> None:
        self.set_predicate(operand, _MASKS[truth])

    def set_flags(self, operand: Operand, flags: Array) -> None:
        if operand.number != PT:
            self.set_predicate(operand, pack_lanes(flags))


def _unset(offset: int) -> Fault:
    return Unsupported(
        f"reads c[0x0][{offset:#x}], a word of the driver's whose value the emulator does not know"
    )


def _signed(value: Array, operand: Operand) -> Array:
    if operand.absolute:
        value = np.abs(value)
    return -value if operand.negated else value
