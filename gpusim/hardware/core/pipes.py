"""A sub-core's issue ports and register banks."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.link import TICK_BITS, whole_cycles
from gpusim.hardware.program import stalls
from gpusim.hardware.program.op import Op
from gpusim.hardware.program.timing import NONE, PIPES, TENSOR_PORT

_READ_WINDOW: Final = 3  # Cycles in which an instruction must find its register read ports.


@final
@mypyc_attr(acyclic=True)
class Port:
    """Where an instruction issues to: a pipe, with or without a queue in front. All sub-cores share these."""

    def __init__(self, state: i64, backlog: i64, siblings: list[int], lane_interval: i64) -> None:
        self.state: Final = state  # That of a warp which finds it busy.
        self.backlog: Final = backlog  # Cycles of work that its queue holds.
        self.siblings: Final = vec[i64](siblings)  # Pipes that use the same lanes,
        self.lane_interval: Final = lane_interval  # and for how long it takes those.


def describe_ports(config: Architecture) -> list[Port]:
    """In the order that ops number them."""
    pipes = [getattr(config.pipes, name) for name in PIPES]
    lanes = [PIPES.index(pipe.shares) if pipe.shares else own for own, pipe in enumerate(pipes)]
    ports: list[Port] = []
    for own, pipe in enumerate(pipes):
        queue = stalls.TEX_THROTTLE if PIPES[own] == "fp64" else stalls.MIO_THROTTLE
        state = queue if pipe.queue else stalls.MATH_PIPE_THROTTLE
        siblings = [other for other in range(len(pipes)) if other != own and lanes[other] == lanes[own]]
        interval: int = pipes[lanes[own]].interval
        is_parted = interval * config.sm.issue_width == 1  # By the issue limit.
        ports.append(Port(state, pipe.queue * pipe.interval, [] if is_parted else siblings, interval))
    return [
        *ports,
        Port(stalls.MATH_PIPE_THROTTLE, config.sm.tensor_queue, [], 0),  # TENSOR_PORT
        Port(stalls.MIO_THROTTLE, config.mio.queue * config.constant.interval, [], 0),  # ADU_PORT
        Port(stalls.MATH_PIPE_THROTTLE, 0, [], 0),  # FREE_PORT
        Port(stalls.MIO_THROTTLE, 0, [], 0),  # MIO_PORT
        Port(stalls.MIO_THROTTLE, 0, [], 0),  # MMA_PORT
        Port(stalls.LG_THROTTLE, 0, [], 0),  # LG_PORT
    ]


@final
@mypyc_attr(acyclic=True)
class Ports:
    """When each port of one sub-core is free."""

    def __init__(self, ports: list[Port]) -> None:
        self.ports: Final = ports
        # For each, the first cycle at which it takes an instruction, and the tick at which its pipe is idle.
        self.times: Final = vec[i64]([0] * (2 * len(ports)))

    def free_at(self, port: i64) -> i64:
        return self.times[2 * port]

    def state(self, port: i64) -> i64:
        return self.ports[port].state

    def open_at(self, port: i64, cycle: i64) -> None:
        """For the queues towards the LSU, which keep their own books."""
        self.times[2 * port] = cycle

    def book(self, port: i64, cycle: i64, interval: i64) -> i64:
        """Issue an instruction. Returns the cycle at which it enters the pipe."""
        described = self.ports[port]
        start = max(self.times[2 * port + 1], cycle << TICK_BITS)
        self.times[2 * port + 1] = start + interval
        self.times[2 * port] = (start + interval >> TICK_BITS) - described.backlog
        for sibling in described.siblings:
            self.times[2 * sibling] = max(self.times[2 * sibling], cycle + described.lane_interval)
        return start >> TICK_BITS

    def freeze(self, cycle: i64, cycles: i64) -> None:
        """The pipes with no queue stand still from the cycle after this one."""
        for port in range(i64(TENSOR_PORT)):
            if self.times[2 * port] > cycle + 1 and self.ports[port].backlog == 0:
                self.times[2 * port] += cycles

    def idle_from(self) -> i64:
        latest: i64 = 0
        for port in range(i64(len(self.ports))):
            latest = max(latest, self.times[2 * port + 1])
        return whole_cycles(latest)


@final
@mypyc_attr(acyclic=True)
class RegisterFile:
    """Banks with one read port each, behind the reuse cache."""

    def __init__(self, banks: i64) -> None:
        self.free_at: Final = vec[i64]([NONE] * banks)
        self.reuse: Final = vec[i64]([NONE] * (banks * 3))

    def read(self, op: Op, warp_age: i64, cycle: i64) -> i64:
        """Book the op's reads. Returns the cycles by which they overrun, during which nothing issues."""
        last = cycle
        for read in op.reads:
            tag = warp_age << 8 | read.register
            if self.reuse[read.cell] != tag:
                free_at = max(self.free_at[read.bank], cycle) + 1
                self.free_at[read.bank] = free_at
                last = max(last, free_at)
            self.reuse[read.cell] = tag if read.keep else NONE
        return max(0, last - cycle - _READ_WINDOW)
