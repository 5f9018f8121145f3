"""Takes one launch: its code and arguments, and the memory that it can reach, before and after."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.runtime.capture.driver import Driver
from gpusim.runtime.capture.events import Launch
from gpusim.runtime.capture.launches import Call
from gpusim.runtime.capture.modules import Modules
from gpusim.runtime.capture.reach import Areas, Span
from gpusim.runtime.capture.writer import Writer

_REGISTERS, _CARVEOUT, _CLUSTER_WIDTH = 4, 9, 11  # Of CUfunction_attribute.
_FIRST_CLUSTERS: Final = 90


class Shot(NamedTuple):
    """A launch that still lacks its outputs."""

    launch: Launch
    spans: list[Span]


class Camera:
    def __init__(self, writer: Writer, areas: Areas, modules: Modules, takes_all: bool) -> None:
        self._writer, self._areas, self._modules, self._takes_all = writer, areas, modules, takes_all
        self._streams = {0: 0, 1: 0}  # By handle. The second is CU_STREAM_LEGACY.

    def before(self, driver: Driver, call: Call, name: str, label: str) -> Shot | None:
        """None if the kernel's code is not known."""
        function = driver.function(call.function)

        def attribute(number: int) -> int:
            return driver.ask("cuFuncGetAttribute", "i", number, function)

        registers, handle = attribute(_REGISTERS), driver.ask("cuFuncGetModule", "Q", function)
        module = self._modules.holding(name, handle, registers)
        if module is None:
            return None
        entry, cluster = module.cubin.entries[name], call.cluster
        if cluster is None and module.cubin.target >= _FIRST_CLUSTERS and attribute(_CLUSTER_WIDTH):
            x, y, z = (max(1, attribute(_CLUSTER_WIDTH + axis)) for axis in range(3))
            cluster = x, y, z
        carveout = attribute(_CARVEOUT) if call.carveout is None else call.carveout
        arguments, variables = call.arguments(driver.link, entry), module.variables(driver, handle)

        driver.call("cuCtxSynchronize")
        roots = [*variables.values(), *(self._areas if self._takes_all else ())]
        spans = self._areas.snapshot(driver, self._writer, roots, _words(arguments))
        launch = Launch(
            name=name,
            label=label,
            cubin=module.store(self._writer, name),
            target=module.cubin.target,
            registers=entry.registers,
            grid=call.grid,
            block=call.block,
            cluster=cluster,
            shared_bytes=entry.shared_bytes + call.dynamic_bytes,
            carveout=carveout if 0 <= carveout <= 100 else None,
            stream=self._streams.setdefault(call.stream, len(self._streams) - 1),
            arguments=[each.hex() for each in arguments],
            regions=sorted({each.area.mirror.number for each in spans if each.area.mirror}),
            variables={symbol: each.mirror.number for symbol, each in variables.items() if each.mirror},
            outputs=[],
        )
        return Shot(launch, spans)

    def after(self, driver: Driver, shot: Shot) -> None:
        driver.call("cuCtxSynchronize")
        changes = [change for each in shot.spans for change, _ in each.refresh(driver, self._writer)]
        self._writer.write(shot.launch.model_copy(update={"outputs": list(filter(None, changes))}))


def _words(arguments: Sequence[bytes]) -> Array:
    """At every fourth byte, as a packed struct may have its pointers there."""
    pieces = (each[at : at + 8] for each in arguments for at in range(0, len(each) - 7, 4))
    return np.frombuffer(b"".join(pieces), np.uint64)
