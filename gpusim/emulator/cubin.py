"""What a cubin says about its kernels, constants and global variables."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from gpusim.emulator.toolchain import FIRST_BLACKWELL, NEWEST_TARGET, OLDEST_TARGET, digest
from gpusim.errors import InputError

# Attributes in the .nv.info sections.
MAX_THREADS: Final = 0x05
PARAM_CBANK: Final = 0x0A
REQUIRED_THREADS: Final = 0x10
FRAME_SIZE: Final = 0x11
MIN_STACK_SIZE: Final = 0x12
KPARAM_INFO: Final = 0x17
REGCOUNT: Final = 0x2F
CTA_PER_CLUSTER: Final = 0x3D
KPARAM_INFO_V2: Final = 0x45

ENTRY_FLAG: Final = 0x10  # In a symbol's st_other.
OPAQUE_TYPES: Final = (10, 11, 12)  # In its st_info: references to textures, surfaces and samplers.
NARROW_RELOCATIONS: Final = (1, 3)  # Of 32 bits.
UNBOUNDED_STACK: Final = 0xFFFFFFFF
MAX_SECTION_BYTES: Final = 1 << 34


class Section(NamedTuple):
    size: int
    data: bytes  # Empty if the section is all zeros.
    offset: int = 0  # In the image.


class Symbol(NamedTuple):
    name: str
    section: str  # Empty if the driver defines it.
    offset: int
    size: int
    is_opaque: bool


class Relocation(NamedTuple):
    """An address that the loader writes into a data section."""

    section: str
    offset: int
    size: int
    symbol: Symbol
    addend: int


class Parameter(NamedTuple):
    offset: int  # In constant bank 0.
    size: int


@dataclass(frozen=True)
class Entry:
    """A kernel's needs."""

    name: str
    parameters: tuple[Parameter, ...]
    parameter_span: tuple[int, int]  # Below it, the bank is the driver's.
    registers: int
    shared_bytes: int  # Static.
    stack_bytes: int
    max_threads: tuple[int, ...]  # From __launch_bounds__, or empty.
    required_threads: tuple[int, ...]
    cluster: tuple[int, ...]  # From __cluster_dims__, or empty.


class Cubin:
    def __init__(self, image: bytes, origin: str, is_library: bool = False) -> None:
        self.image = image
        self.is_library = is_library  # Whether most of its kernels' code is left blank.
        self.origin = origin
        self.digest = digest(image)
        self.sections: dict[str, Section] = {}
        self.symbols: list[Symbol] = []
        self.relocations: list[Relocation] = []
        self.in_code: dict[tuple[str, int], Symbol] = {}  # By function and offset: whose address goes there.
        self.entries: dict[str, Entry] = {}
        try:
            self._read(ELFFile(io.BytesIO(image)))
        except InputError:
            raise
        except (ELFError, struct.error, ValueError, LookupError, OverflowError, AttributeError) as error:
            raise self._not_a_cubin(str(error)) from error

    @property
    def shared_start(self) -> int:
        """Hopper code addresses shared memory past the KiB that the driver reserves."""
        return 1024 if self.target >= 90 else 0

    def entry(self, name: str | None) -> Entry:
        """The kernel with this symbol or C++ name, or the only kernel."""
        if name in self.entries:
            return self.entries[name]
        matches = [entry for entry in self.entries.values() if name is None or is_named(entry.name, name)]
        if len(matches) == 1:
            return matches[0]
        if not self.entries:
            raise InputError(f"{self.origin}: holds no kernel. Define or instantiate a __global__ function.")
        problem = "holds several kernels" if matches else f"has no kernel named '{name}'"
        choices = ", ".join(sorted(entry.name for entry in matches or self.entries.values()))
        raise InputError(f"{self.origin}: {problem}. Set `kernel` to one of: {choices}.")

    def _not_a_cubin(self, cause: str) -> InputError:
        return InputError(f"{self.origin}: not a whole cubin ({cause}). Make one with `nvcc -cubin`.")

    def _read(self, elf: Any) -> None:
        if elf["e_machine"] != "EM_CUDA":
            raise self._not_a_cubin("it holds host code")
        self.target: int = elf["e_flags"] >> (8 if elf["e_ident"]["EI_ABIVERSION"] >= 8 else 0) & 0xFF
        if not OLDEST_TARGET <= self.target <= NEWEST_TARGET:
            raise InputError(
                f"{self.origin}: built for sm_{self.target}. "
                f"Compile it for a target from sm_{OLDEST_TARGET} to sm_{NEWEST_TARGET}."
            )
        sections = list(elf.iter_sections())
        for section in sections:
            start, size = section["sh_offset"], section["sh_size"]
            data = b"" if section["sh_type"] == "SHT_NOBITS" else self.image[start : start + size]
            if size > MAX_SECTION_BYTES:
                raise self._not_a_cubin(f"{section.name} claims {size} bytes")
            self.sections[section.name] = Section(size, data, start)
        note = self.sections.get(".note.nv.cuinfo", Section(0, b"")).data
        is_old = elf["e_ident"]["EI_ABIVERSION"] < 8
        # That of the PTX which it was assembled from.
        self.virtual_target: int = (
            elf["e_flags"] >> 16 & 0xFF if is_old else sum(note[26:27])
        ) or self.target
        table = elf.get_section_by_name(".symtab")
        kinds, flags = (self.sections[".symtab"].data[at :: table["sh_entsize"]] for at in (4, 5))
        for symbol, kind in zip(table.iter_symbols(), kinds, strict=False):
            home = sections[symbol["st_shndx"]].name if isinstance(symbol["st_shndx"], int) else ""
            is_opaque = kind & 15 in OPAQUE_TYPES
            self.symbols.append(Symbol(symbol.name, home, symbol["st_value"], symbol["st_size"], is_opaque))
        for section in sections:
            if re.match(r"\.rela?\.nv\.(constant|global)", section.name):
                self._read_relocations(section, sections[section["sh_info"]].name)
            elif function := re.fullmatch(r"\.rela?\.text\.(.+)", section.name):
                for each in section.iter_relocations():
                    self.in_code[function[1], each["r_offset"] & ~15] = self.symbols[each["r_info_sym"]]
        totals: dict[int, dict[int, int]] = defaultdict(dict)  # By symbol and attribute.
        for kind, words in _attributes(self.sections.get(".nv.info", Section(0, b"")).data):
            if len(words) == 2 and words[1] != UNBOUNDED_STACK:
                totals[words[0]][kind] = words[1]
        for index, symbol in enumerate(self.symbols):
            if flags[index] & ENTRY_FLAG and symbol.section == f".text.{symbol.name}":
                self.entries[symbol.name] = self._read_entry(symbol.name, totals[index])

    def _read_relocations(self, section: Any, target: str) -> None:
        for each in section.iter_relocations():
            symbol = self.symbols[each["r_info_sym"]]
            if symbol.is_opaque:  # Only instructions that the emulator refuses can use it.
                continue
            size = 4 if each["r_info_type"] in NARROW_RELOCATIONS else 8
            is_data = target.startswith((".nv.constant", ".nv.global"))
            if not is_data or each["r_offset"] + size > len(self.sections[target].data):
                raise self._not_a_cubin("a relocation lies outside its data")
            addend = each["r_addend"] if each.is_RELA() else 0
            self.relocations.append(Relocation(target, each["r_offset"], size, symbol, addend))

    def _read_entry(self, name: str, totals: dict[int, int]) -> Entry:
        own = list(_attributes(self.sections[f".nv.info.{name}"].data))
        single = dict(own)
        usual = 0x380 if self.target >= FIRST_BLACKWELL else 0x210 if self.target >= 90 else 0x160
        base = single[PARAM_CBANK][1] & 0xFFFF if PARAM_CBANK in single else usual
        parameters = sorted(
            Parameter(base + (words[1] >> 16), words[2] >> 18 if kind == KPARAM_INFO else words[2] & 0xFFFF)
            for kind, words in own
            if kind in (KPARAM_INFO, KPARAM_INFO_V2)
        )
        end = max((each.offset + each.size for each in parameters), default=base)
        if end > 1 << 16:
            raise self._not_a_cubin("a parameter lies outside its constant bank")
        shared = self.sections.get(f".nv.shared.{name}", Section(0, b"")).size
        return Entry(
            name=name,
            parameters=tuple(parameters),
            parameter_span=(base, end),
            registers=totals[REGCOUNT],
            shared_bytes=max(shared - self.shared_start, 0),
            stack_bytes=max(totals.get(FRAME_SIZE, 0), totals.get(MIN_STACK_SIZE, 0)),
            max_threads=single.get(MAX_THREADS, ()),
            required_threads=single.get(REQUIRED_THREADS, ()),
            cluster=single.get(CTA_PER_CLUSTER, ()),
        )


def is_named(symbol: str, name: str) -> bool:
    """Whether `symbol` is `name`, or its C++ mangling with any namespace and arguments."""
    wanted = name.split("::")
    return symbol == name or _qualified_name(symbol)[-len(wanted) :] == wanted


def _qualified_name(symbol: str) -> list[str]:
    """The namespaces and the name in a mangled symbol, each of which follows its length."""
    is_nested, parts = symbol.startswith("_ZN"), []
    rest = symbol[2 + is_nested :] if symbol.startswith("_Z") else ""
    while length := re.match(r"L?(\d{1,6})", rest):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:] if is_nested else ""
    return parts


def _attributes(data: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The attributes of an .nv.info section that carry a list of words."""
    position = 0
    while position < len(data):
        form, kind, size = struct.unpack_from("<BBH", data, position)
        position += 4
        if form == 4:
            yield kind, struct.unpack_from(f"<{size // 4}I", data, position)
            position += size
