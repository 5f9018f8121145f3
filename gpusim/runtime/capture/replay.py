"""Emulates a captured launch. Each starts from the GPU's own memory, so none depends on another's replay."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from gpusim.emulator.arrays import Array
from gpusim.emulator.batch import Batch
from gpusim.emulator.cubin import Cubin
from gpusim.emulator.dispatch import run_grid
from gpusim.emulator.instructions import Instructions
from gpusim.emulator.memory import MAX_BYTES
from gpusim.emulator.module import Dispatch, Module
from gpusim.emulator.placed import PlacedMemory
from gpusim.emulator.program import Program, load_program
from gpusim.errors import GpusimError, InputError
from gpusim.runtime.capture.events import Launch
from gpusim.runtime.capture.reader import Capture
from gpusim.runtime.capture.verdict import Match, Verdict, compare, floats_of
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS, MAX_FRAME_BYTES


def header_of(launch: Launch) -> KernelHeader:
    return KernelHeader(
        *(launch.name, launch.grid, launch.block, launch.registers, launch.shared_bytes, launch.target),
        stream=launch.stream,
        label=launch.label,
        cluster=launch.cluster or (1, 1, 1),
    )


@lru_cache(maxsize=64)
def _cubin(capture: Capture, region: int) -> Cubin:
    """As it is in the end, with the code of all its kernels that were launched."""
    if capture.region(region).size > 8 * MAX_FRAME_BYTES:
        raise capture.damage("a cubin is too large")
    image = capture.contents(region, 2 * len(capture.launches))
    return Cubin(image.tobytes(), capture.origin, is_library=True)


def program_of(capture: Capture, index: int) -> Program:
    launch = capture.launches[index]
    cubin = _cubin(capture, launch.cubin)
    entry = cubin.entries.get(launch.name)
    if entry is None or [2 * each.size for each in entry.parameters] != list(map(len, launch.arguments)):
        raise capture.damage(f"launch {index + 1} does not fit its cubin")
    return load_program(cubin, launch.name)


class Replay:
    def __init__(self, capture: Capture, index: int) -> None:
        self._capture, self._index = capture, index
        self._launch = launch = capture.launches[index]
        self.program = program_of(capture, index)
        self._memory = PlacedMemory()
        if sum(capture.region(each).size for each in launch.regions) > MAX_BYTES:
            raise InputError(f"{capture.origin}: launch {index + 1} reaches over {MAX_BYTES >> 30} GiB.")
        for address, size, numbers in self._spans():
            name = f"the allocation at {address:#x}"
            self._memory.allocate_at(name, address, size, partial(self._fill, address, numbers))
        places = {name: capture.region(each).address for name, each in launch.variables.items()}
        self._module = Module(_cubin(capture, launch.cubin), self._memory, places)
        if self._module.needs_heap:
            _ = self._memory.heap  # It must be allocated before any access.
        self._module.load_constants()

    def run(
        self,
        sm_count: int,
        instructions: Instructions,
        notes: list[str],
        numbers: Sequence[int] | None = None,
    ) -> Iterator[Batch]:
        """Where blocks wait for each other, as many are resident as `sm_count` SMs hold."""
        launch, header = self._launch, header_of(self._launch)
        sm_count = sm_count if self.program.blocks_wait else self._capture.start.sm_count
        dispatch = Dispatch(
            *(header, self._index + 1, sm_count, MAX_BLOCK_INSTRUCTIONS, instructions, notes),
            clustered=launch.cluster is not None,
        )
        grid = self._module.prepare(self.program, dispatch, list(map(bytes.fromhex, launch.arguments)))
        return run_grid(self.program, grid, range(header.block_count) if numbers is None else numbers)

    def verdict(self) -> Verdict:
        """After a whole run."""
        capture, time, verdict = self._capture, 2 * self._index, Verdict(Match.EXACT)
        floats = floats_of(op.mnemonic for op in self.program.ops)
        written = {each.region for each in self._launch.outputs}
        for number in self._launch.regions:
            region = capture.region(number)
            home = self._memory.find(region.address)
            if number in written or (home and not home.fill):
                real = capture.contents(number, time + 1)
                before = capture.contents(number, time) if number in written else real
                found = compare(
                    region.address, before, real, self._memory.span(region.address, region.size), floats
                )
                if found.match is Match.DIFFERENT:
                    return found
                verdict = found if found.match is Match.CLOSE else verdict
        return verdict

    def _spans(self) -> list[tuple[int, int, list[int]]]:
        """Regions that touch are one allocation, as an access may cross from one to the next."""
        spans: list[tuple[int, int, list[int]]] = []
        for number in sorted(self._launch.regions, key=lambda each: self._capture.region(each).address):
            region = self._capture.region(number)
            address, size, numbers = spans[-1] if spans else (-1, 0, [])
            if address + size == region.address:
                spans[-1] = address, size + region.size, [*numbers, number]
            else:
                spans.append((region.address, region.size, [number]))
        return spans

    def _fill(self, address: int, numbers: list[int], data: Array) -> None:
        for number in numbers:
            region = self._capture.region(number)
            data[region.address - address :][: region.size] = self._capture.contents(number, 2 * self._index)


def check(capture: Capture, index: int) -> Verdict:
    try:
        replay = Replay(capture, index)
        for _ in replay.run(capture.start.sm_count, Instructions(replay.program.instructions), []):
            pass
    except GpusimError as error:
        return Verdict(Match.FAILED, str(error).removeprefix(f"{capture.origin}: "))
    return replay.verdict()
