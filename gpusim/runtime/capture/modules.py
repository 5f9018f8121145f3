"""The modules that the program has loaded, and which of them a launch's kernel belongs to."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Final

import numpy as np

from gpusim.emulator.cubin import Cubin
from gpusim.emulator.module import variables_of
from gpusim.runtime.capture.driver import Driver, DriverError
from gpusim.runtime.capture.events import Change
from gpusim.runtime.capture.reach import Area
from gpusim.runtime.capture.writer import Mirror, Writer

# Texts, and libcu++'s empty objects. A library's module has dozens, and the cubin says what they hold.
_NEVER_SET: Final = re.compile(r"\$str|__unnamed_|_ZN\d+_INTERNAL_\w+(cuda3std|thrust)")


class Loaded:
    def __init__(self, image: bytes) -> None:
        self.image = image
        self._variables: dict[int, dict[str, Area]] = {}  # By CUmodule.
        self._mirror: Mirror | None = None
        self._launched: set[str] = set()

    @cached_property
    def cubin(self) -> Cubin:
        return Cubin(self.image, "A module of the program")

    def variables(self, driver: Driver, handle: int) -> dict[str, Area]:
        if handle not in self._variables:
            self._variables[handle] = {}
            for symbol in variables_of(self.cubin):
                if not _NEVER_SET.match(symbol.name):
                    with suppress(DriverError):  # The host cannot have set one that it cannot find.
                        address = driver.ask("cuModuleGetGlobal_v2", "Q", 0, handle, symbol.name)
                        self._variables[handle][symbol.name] = Area(address, symbol.size)
        return self._variables[handle]

    def store(self, writer: Writer, kernel: str) -> int:
        """Its region's number. A library's module has hundreds of kernels, and the others stay blank."""
        self._mirror = mirror = self._mirror or Mirror(writer, 0, len(self.image))
        if kernel not in self._launched:
            self._launched.add(kernel)
            image = np.frombuffer(self.image, np.uint8).copy()
            for name in self.cubin.entries.keys() - self._launched:
                code = self.cubin.sections[f".text.{name}"]
                image[code.offset : code.offset + code.size] = 0
            writer.write(Change(region=mirror.number, runs=mirror.update(0, image)))
        return mirror.number


class Modules:
    def __init__(self) -> None:
        self.loaded: list[Loaded] = []
        self._by_handle: dict[int, Loaded] = {}

    def name(self, module: Loaded, handle: int) -> None:
        self._by_handle[handle] = module

    def forget(self, handle: int) -> None:
        self._by_handle.pop(handle, None)

    def holding(self, kernel: str, handle: int, registers: int) -> Loaded | None:
        """CUPTI does not give a module's handle. Where its load did not either, the kernel's name must do."""
        if (known := self._by_handle.get(handle)) and kernel in known.cubin.entries:
            return known
        section, named = f".text.{kernel}\0".encode(), set(self._by_handle.values())
        holders = [each for each in self.loaded if section in each.image and kernel in each.cubin.entries]
        found = min(
            reversed(holders),
            key=lambda each: (each.cubin.entries[kernel].registers != registers, each in named),
            default=None,
        )
        if found:
            self.name(found, handle)
        return found
