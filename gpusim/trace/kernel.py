"""A kernel launch, and a workload as a list of them."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from gpusim.isa.instruction import Instruction
from gpusim.trace.block import Block
from gpusim.trace.clock import ClockReader

Dim3 = tuple[int, int, int]
_N = TypeVar("_N", bound=Any)  # A number, or an array of them.


def coordinates(number: _N, shape: Dim3) -> tuple[_N, _N, _N]:
    return number % shape[0], number // shape[0] % shape[1], number // (shape[0] * shape[1])


@dataclass(frozen=True)
class KernelHeader:
    name: str
    grid: Dim3
    block: Dim3
    registers: int  # Per thread.
    shared_bytes: int  # Per block, static plus dynamic, without the driver's reserve.
    binary_version: int  # 70 for sm_70; 0 if unknown.
    stream: int = 0
    label: str = ""  # The layer of a network, say.
    carveout: int | None = None  # Bytes of each SM that the launch wants as shared memory.
    priority: int = 0  # Its stream's. Lower runs first, as in CUDA.
    sms: int | tuple[int, ...] | None = None  # Its stream's part of the GPU: a count, or the SMs' numbers.
    after: tuple[int, ...] = ()  # Earlier kernels that it waits for, by their numbers from 1.
    cluster: Dim3 = (1, 1, 1)

    def __repr__(self) -> str:
        """Fingerprints rest on it, so a launch without clusters reads as it did before there were any."""
        names = (each.name for each in fields(self) if each.name != "cluster" or self.cluster_size > 1)
        return f"KernelHeader({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def cluster_size(self) -> int:
        return math.prod(self.cluster)

    @property
    def cluster_grid(self) -> Dim3:
        """The grid, counted in clusters."""
        x, y, z = (blocks // each for blocks, each in zip(self.grid, self.cluster, strict=True))
        return x, y, z

    def block_index(self, number: _N) -> tuple[_N, _N, _N]:
        """Blocks are numbered cluster by cluster, and by rank within one. In both, x is fastest."""
        clusters = coordinates(number // self.cluster_size, self.cluster_grid)
        ranks = coordinates(number % self.cluster_size, self.cluster)
        x, y, z = (at * size + rank for at, size, rank in zip(clusters, self.cluster, ranks, strict=True))
        return x, y, z

    def block_number(self, index: Dim3) -> int:
        cluster = rank = 0
        for at, size, clusters in reversed(list(zip(index, self.cluster, self.cluster_grid, strict=True))):
            cluster, rank = cluster * clusters + at // size, rank * size + at % size
        return cluster * self.cluster_size + rank

    @property
    def block_count(self) -> int:
        return math.prod(self.grid)

    @property
    def warps_per_block(self) -> int:
        return -(-math.prod(self.block) // 32)


class Kernel(ABC):
    """Static instructions plus a lazy, re-readable, picklable source of thread blocks."""

    clock: ClockReader | None = None  # Only if it reads the clock, and can be emulated again.

    def __init__(self, header: KernelHeader, origin: str) -> None:
        self.header = header
        self.origin = origin  # The file to name in messages.
        self.instructions: list[Instruction] = []  # Only grows; holds all that the blocks so far use.
        self.notes: list[str] = []  # Caveats found while reading, each once. They reach the result.
        self.source_lines: dict[tuple[str, int], str] = {}  # Their text, by file and number, where known.
        self.longest_skipped = 0  # About the most instructions in a block that a read passed over, if known.
        self.checked: dict[str, int] = {}  # By buffer: the elements that were found right as it was read.

    @abstractmethod
    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        """Yield all blocks, or those with the given ascending numbers, in launch order."""

    def out_of_turn(self) -> "Kernel":
        """For a read that neither depends on which launches have been read, nor changes later ones."""
        return self

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of everything that decides the header and the blocks."""


@dataclass(frozen=True)
class HostCopy:
    """A copy from the host to device memory."""

    address: int
    size: int


HOST_WAIT = HostCopy(0, 0)  # The host waits for every stream, as it does for any copy.


class Span(NamedTuple):
    address: int
    size: int
    is_written: bool


class Twin(NamedTuple):
    """A launch that does the same work as others, on buffers of its own. One is simulated for them all."""

    first: int  # The number of the first of them.
    spans: tuple[Span, ...]  # What it touches, in order.


@dataclass
class Trace:
    """Launches and copies in host order, ready for the chip."""

    name: str
    commands: list[Kernel | HostCopy] = field(default_factory=list)
    concurrent: bool = False  # Whether its streams overlap even without `launch.overlap_streams`.
    twins: dict[int, Twin] = field(default_factory=dict)  # By the kernel's number, from 1.
    notes: Sequence[str] = ()  # For its result.

    @property
    def kernels(self) -> list[Kernel]:
        return [command for command in self.commands if isinstance(command, Kernel)]

    def fingerprint(self) -> str:
        parts = [
            each.fingerprint() + _placement(each.header) if isinstance(each, Kernel) else repr(each)
            for each in self.commands
        ]
        parts += [f"streams {[each.header.stream for each in self.kernels]}"] * self.concurrent
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _placement(header: KernelHeader) -> str:
    """Nothing if a launch asks for nothing, so that a run which an earlier release saved can be resumed."""
    asked = (header.carveout, header.priority, header.sms, header.after)
    return "" if asked == (None, 0, None, ()) else repr(asked)
