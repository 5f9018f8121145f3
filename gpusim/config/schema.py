"""Every parameter of the model, with its unit and meaning.

"Cycles" are SM cycles and "clocks" are cycles of the L2's clock, or the crossbar's.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from gpusim.config.choices import Choice, ChoiceOrNone, Choices, NamesPlugin
from gpusim.config.power import Power
from gpusim.config.section import Section
from gpusim.config.units import (
    LARGEST_SIZE,
    MOST_CYCLES,
    Capacity,
    ComputeCapability,
    Count,
    CountOrZero,
    Cycles,
    CyclesOrTime,
    CyclesOrZero,
    Delay,
    Frequency,
    LargeCount,
    Lines,
    LineSize,
    Nanoseconds,
    Number,
    Rate,
    SectorGroup,
    Share,
    Size,
    Whole,
)

LINE = 128
PipeName = Literal["int", "imad", "fp32", "fp16", "fp64", "sfu", "uniform", "branch"]
MmaTypes = Literal[
    "f16_f16", "f16_f32", "bf16_f32", "tf32_f32", "f64_f64",
    "s8_s32", "s4_s32", "b1_s32", "fp8_f16", "fp8_f32", "mxfp8_f32", "fp4_f32",
]  # fmt: skip
MmaShape = Annotated[str, StringConstraints(pattern=r"^m[1-9]\d{0,2}n[1-9]\d{0,2}k[1-9]\d{0,2}(_sparse)?$")]


class Sm(Section, frozen=True):
    count: Count = Field(description="Streaming multiprocessors.")
    gpcs: Count = Field(description="Groups of SMs that share a crossbar port. SM i is in GPC i mod this.")
    clock: Frequency = Field(description="The SM clock.")
    tensor_clock_ratio: Number = Field(
        le=1, ge=0.1, description="The share of sm.clock that is left while a kernel uses tensor cores."
    )
    subcores: Whole = Field(
        ge=1, le=16, description="Warp schedulers, each with its own pipes and registers."
    )
    issue_width: Whole = Field(
        default=1, ge=1, le=8, description="Warps that a sub-core can issue in a cycle."
    )
    scheduler: Choice = Field(
        description="oldest-block (greedy, then the oldest block's warps in turn), "
        "gto (greedy, then oldest), gty (greedy, then youngest), lrr (loose round robin), two-level, "
        "or your own."
    )
    dependences: Literal["auto", "control_bits", "scoreboard"] = Field(
        description="control_bits, scoreboard, or auto: control bits if the code has them, is of this "
        "generation, and was compiled for these fixed latencies."
    )
    max_warps: Count = Field(description="Resident warps.")
    max_blocks: Count = Field(description="Resident blocks.")
    registers: LargeCount = Field(description="32-bit registers, split evenly between the sub-cores.")
    register_unit: Count = Field(description="Registers are given to a warp in multiples of this.")
    register_banks: Whole = Field(ge=1, le=16, description="Banks of a sub-core's register file.")
    predicate_latency: Cycles = Field(description="Cycles from setting a predicate to using it as a guard.")
    jump_latency: Cycles = Field(description="Cycles from a taken branch to the instruction at its target.")
    accumulator_stall: CountOrZero = Field(
        default=0,
        description="Further cycles to read registers while a warpgroup MMA updates its sums.",
    )
    tensor_queue: CountOrZero = Field(
        default=0, description="Cycles of MMAs that can wait for a tensor core."
    )
    barrier_latency: Whole = Field(
        ge=2, le=MOST_CYCLES, description="Cycles from BAR to the release, with one warp in each sub-core."
    )
    barrier_interval: Cycles = Field(default=2, description="Cycles for each warp's BAR, in one SM.")


class Pipe(Section, frozen=True):
    latency: Cycles = Field(description="Cycles from issue to the issue of a dependent instruction.")
    interval: Cycles = Field(description="Cycles between warp instructions, in one sub-core.")
    queue: CountOrZero = Field(
        default=0,
        description="Instructions that can wait for the pipe after issue. With a queue the latency is "
        "variable, and waits for the result are short_scoreboard stalls.",
    )
    shares: PipeName | None = Field(default=None, description="Another pipe whose lanes it also takes.")


class Pipes(Section, frozen=True):
    int: Pipe = Field(description="Integer adds, logic, shifts, moves, selects and comparisons.")
    imad: Pipe = Field(description="Integer multiply-adds.")
    fp32: Pipe = Field(description="Single-precision adds and multiplies.")
    fp16: Pipe = Field(description="Paired half-precision arithmetic.")
    fp64: Pipe = Field(description="Double-precision arithmetic.")
    sfu: Pipe = Field(description="Transcendentals, conversions and bit counts.")
    uniform: Pipe = Field(description="The uniform datapath.")
    branch: Pipe = Field(description="Branches and reconvergence. Its latency holds the warp.")

    @model_validator(mode="after")
    def _share_with_a_plain_pipe(self) -> Self:
        for name, pipe in self:
            if pipe.shares is not None and (pipe.queue or getattr(self, pipe.shares).shares is not None):
                raise ValueError(
                    f"{name} can share lanes only if it has no queue and {pipe.shares} shares none"
                )
        return self


class MmaTiming(Section, frozen=True):
    latency: Whole = Field(
        ge=2, le=MOST_CYCLES, description="Cycles from issue to the issue of a dependent instruction."
    )
    interval: Number = Field(
        ge=1, le=MOST_CYCLES, description="Cycles between MMAs, in one sub-core. It may be fractional."
    )


class Fetch(Section, frozen=True):
    l0_size: Capacity = Field(ge=LINE, le=LARGEST_SIZE, description="A sub-core's instruction cache.")
    l1_size: Capacity = Field(ge=LINE, le=LARGEST_SIZE, description="The SM's instruction cache.")
    l1_latency: Whole = Field(ge=2, le=MOST_CYCLES, description="Cycles for an L0 miss that hits there.")
    miss_latency: Cycles = Field(description="Further cycles for a line from the GPC's cache.")
    cold_latency: CyclesOrZero = Field(description="Cycles from a launch until its code reaches the GPCs.")
    prefetch: Whole = Field(ge=0, le=64, description="128-byte lines that the L0 asks for ahead of a warp.")
    gpc_size: Capacity = Field(
        default=128 << 10,
        ge=512,
        le=LARGEST_SIZE,
        description="A GPC's cache for code and constants. A launch fills half of it with code.",
    )
    gpc_interval: Rate = Field(default=1.3, description="Cycles that it takes for a line of instructions.")


class Constant(Section, frozen=True):
    size: Capacity = Field(
        ge=64, le=LARGEST_SIZE, description="Each constant cache of an SM. Its lines have 64 bytes."
    )
    latency: Cycles = Field(description="Cycles for an LDC that hits.")
    miss_latency: Whole = Field(
        ge=2, le=MOST_CYCLES, description="Cycles for a miss that hits in the GPC's cache."
    )
    interval: Cycles = Field(
        description="Cycles for each distinct address of an LDC, with all sub-cores loading."
    )
    tags: Count | None = Field(
        default=None,
        description="How many 256-byte pieces the cached lines of c[][] operands may lie in. null: any.",
    )
    index_latency: CountOrZero = Field(
        default=0, description="Cycles for which such an operand waits when its uniform index has changed."
    )
    outstanding: Count = Field(default=16, description="Lines of LDCs that an SM looks up past a miss.")
    gpc_interval: Rate = Field(
        default=2, description="Cycles that the GPC's cache takes for a line of constants."
    )


class Mio(Section, frozen=True):
    queue: Count = Field(description="Shared-memory and other MIO instructions that a sub-core can hold.")
    lg_queue: Count = Field(description="Global and local instructions that a sub-core can hold.")
    lsu_slots: Count = Field(description="Instructions from a sub-core's MIO queue that can wait at the LSU.")
    lg_slots: Count = Field(description="The same for its queue of global and local instructions.")
    adu_slots: Count = Field(
        default=4, description="Barriers and indexed LDCs of a sub-core that can wait at the ADU."
    )
    mma_slots: Count = Field(
        default=2, description="Warpgroup MMAs that can wait for a sub-core's tensor core."
    )
    operand_interval: Cycles = Field(description="Cycles to send one register operand to the LSU.")
    read_latency: Cycles = Field(description="Cycles from sending operands to freeing their registers.")
    interval: Cycles = Field(description="Cycles between instructions in the SM's LSU.")
    return_bytes: Rate = Field(description="Bytes a cycle from the LSU into a sub-core's registers.")
    special_latency: Cycles = Field(description="Cycles to read a special register.")
    transit: Cycles | None = Field(
        default=None,
        description="Cycles from a sub-core to the units that its SM shares. They are part of each latency "
        "there, and at most half of it. If it is left out, it is half of the shortest.",
    )


class Shared(Section, frozen=True):
    carveouts: tuple[Capacity, ...] = Field(
        min_length=1,
        max_length=64,
        description="The sizes that shared memory can take out of l1.size, if they leave it a line.",
    )
    reserved: Capacity = Field(description="What the driver adds to each block.")
    unit: Size = Field(
        ge=1, le=LARGEST_SIZE, description="Shared memory is given to a block in multiples of this."
    )
    headroom: Whole = Field(
        default=1,
        ge=1,
        le=8,
        description="The driver makes room for this many times the blocks, in up to half of l1.size.",
    )
    latency: Whole = Field(ge=8, le=MOST_CYCLES, description="Cycles from a conflict-free LDS to its use.")


class L1(Section, frozen=True):
    size: Size = Field(description="The L1 data cache plus shared memory.")
    reserved: Capacity = Field(
        default=0, description="What holds no lines, of the part that shared memory leaves."
    )
    line_size: LineSize = Field(default=LINE, description="What one tag covers: 32B, 64B and so on to 512B.")
    fill_size: SectorGroup = Field(
        default=32, description="The aligned piece that a miss fetches, up to a line."
    )
    ways: Count = Field(description="Associativity.")
    hash: Choice = Field(default="mix", description="Spreads lines over sets: mix, modulo, or your own.")
    replacement: Choice = Field(description="lru, fifo, random, or your own.")
    prefetcher: ChoiceOrNone = Field(default=None, description="null, next-line, or your own.")
    write_policy: Literal["through", "around", "back"] = Field(
        default="through",
        description="through sends each store on and keeps it, around gives it no line, and back keeps it "
        "until an eviction, a fence or the kernel's end.",
    )
    bypass: bool = Field(default=False, description="It keeps nothing, so every access goes to the L2.")
    perfect: bool = Field(default=False, description="Perfect memory: every access hits, and none goes on.")
    banks: Count | None = Field(
        default=None,
        description="Tag banks, which look up a line a cycle each. null: no limit.",
    )
    latency: Whole = Field(ge=8, le=MOST_CYCLES, description="Cycles from a load that hits to its use.")
    texture_latency: Whole = Field(
        ge=8, le=MOST_CYCLES, description="Cycles from a texture fetch to its use."
    )
    tags_per_cycle: Count = Field(description="Lines looked up in a cycle.")
    bytes_per_cycle: Rate = Field(description="Bandwidth of the data array, for shared memory too.")
    data_queue: CountOrZero = Field(description="Cycles by which hits and stores can lead the data array.")
    write_buffer: CountOrZero = Field(description="Partly written lines that a warp's next stores can join.")
    write_linger: Cycles = Field(description="Idle cycles after which that buffer is emptied.")
    miss_queue: Count = Field(description="32-byte pieces that can wait to enter the crossbar.")
    outstanding: LargeCount = Field(description="Requests that an SM can have on their way to and from L2.")
    outstanding_writes: LargeCount = Field(default=384, description="Of those, the stores and atomics.")

    @model_validator(mode="after")
    def _has_a_line(self) -> Self:
        if self.size < self.line_size:
            raise ValueError(
                f"a size of {self.size} bytes is less than one line. Is the unit missing, as in 128KiB?"
            )
        _check_not_both(self)
        return self


def _check_not_both(cache: "L1 | L2") -> None:
    if cache.bypass and cache.perfect:
        raise ValueError("a cache that is bypassed cannot be perfect. Set one of the two")


class Tma(Section, frozen=True):
    latency: Whole = Field(
        ge=2, le=MOST_CYCLES, description="Cycles that a bulk copy takes beyond the L2's round trip."
    )
    line_interval: Rate = Field(description="Cycles for each 128-byte line.")
    copy_interval: Rate = Field(description="The fewest cycles for a copy.")
    queue: Count = Field(description="Copies that it can hold.")
    outstanding: LargeCount = Field(description="Requests that it can have on their way to and from the L2.")


class Cluster(Section, frozen=True):
    groups: tuple[Count, ...] | None = Field(
        default=None,
        min_length=1,
        max_length=256,
        description="How many SMs can share a cluster, repeated or cut to sm.count. null: the GPCs.",
    )
    latency: Whole = Field(ge=2, le=MOST_CYCLES, description="Cycles from one SM to another.")
    bytes_per_cycle: Rate = Field(description="What an SM can send to the others, and as much coming in.")
    gpc_bytes_per_cycle: Rate = Field(description="The data that all the SMs of a GPC can exchange.")


class Crossbar(Section, frozen=True):
    clock: Frequency | None = Field(default=None, description="Its clock, or null for the L2's.")
    latency: Cycles = Field(description="Clocks between an SM and a slice, each way.")
    request_slots: Count = Field(description="Requests of one SM that can wait for its GPC's port.")
    read_bytes: Whole = Field(default=32, ge=1, le=256, description="The size of a read's request.")
    sm_request_bytes: Rate = Field(description="Bytes a cycle out of an SM.")
    sm_reply_bytes: Rate = Field(description="Bytes a cycle into an SM.")
    gpc_request_bytes: Rate = Field(description="Bytes a clock out of a GPC.")
    gpc_reply_bytes: Rate = Field(description="Bytes a clock into a GPC.")


class L2(Section, frozen=True):
    size: Size = Field(description="Capacity of all slices together.")
    slices: Count = Field(description="Independent banks.")
    partitions: Count = Field(description="Groups of slices. An SM reaches another only through its own.")
    ways: Count = Field(description="Associativity.")
    line_size: LineSize = Field(default=LINE, description="What one tag covers: 32B, 64B and so on to 512B.")
    replacement: Choice = Field(description="lru, fifo, random, or your own.")
    prefetcher: ChoiceOrNone = Field(default=None, description="null, next-line, or your own.")
    bypass: bool = Field(default=False, description="It keeps nothing, so every access goes to DRAM.")
    perfect: bool = Field(default=False, description="Every access hits, and none goes to DRAM.")
    hash: Choice = Field(description="Spreads lines over slices and channels: mix, modulo, or your own.")
    interleave: Lines = Field(description="Consecutive bytes that go to one slice.")
    clock: Frequency = Field(description="The clock of the slices.")
    latency: Cycles = Field(description="Clocks that a slice takes to answer a hit.")
    bytes_per_clock: Rate = Field(description="Bandwidth of one slice.")
    array_bytes: Rate | None = Field(
        default=None,
        description="That of its data array, if wider. l2.bytes_per_clock then limits only replies to SMs.",
    )
    request_bytes: Rate | None = Field(
        default=None, description="Bytes a clock into a slice, masks included. null: no limit but its array."
    )
    dirty_share: Share | None = Field(
        default=None,
        description="The share of a set that can be dirty before its oldest dirty line is written back. "
        "null: only on eviction.",
    )
    partial_share: Share | None = Field(
        default=None,
        description="The share of a set that can be partly written before the oldest such line is "
        "completed from DRAM, as ECC needs. null: no ECC.",
    )
    atomic_interval: Rate = Field(description="Clocks that a slice takes for one atomic on one sector.")
    atomic_latency: Rate = Field(
        description="Clocks between floating-point atomics on one line, and between lanes on one address."
    )
    coalescing: Count = Field(description="Reads of one line, from SMs of one GPC, that can share a reply.")
    coalescer_entries: Whole = Field(
        default=8, ge=1, le=1024, description="A slice's last replies, which later reads can join."
    )
    fill_size: SectorGroup = Field(description="The aligned piece that a miss fetches, up to a line.")
    prefetch_copies: bool = Field(
        default=True,
        description="Whether a prefetch instruction also copies a far line to the SM's partition.",
    )
    fabric_latency: Cycles = Field(description="Clocks between two partitions, each way.")
    fence_latency: CountOrZero = Field(
        default=0, description="Clocks that a fence takes beyond the round trip to the farthest slice."
    )
    fabric_bytes: Rate = Field(description="Bytes a clock that a slice can send to another partition.")
    between_kernels: Literal["warm", "cold"] = Field(description="warm keeps its lines, cold empties it.")
    host_copies: Literal["fill", "bypass"] = Field(
        description="fill leaves what the host copies in it, and bypass does not."
    )

    @model_validator(mode="after")
    def _has_a_set_in_every_slice(self) -> Self:
        if self.slices < self.partitions:
            raise ValueError(f"{self.slices} slices cannot make {self.partitions} partitions")
        if self.size < self.slices * self.ways * self.line_size:
            raise ValueError(
                f"a size of {self.size} bytes is less than one set in each slice "
                f"({self.slices * self.ways * self.line_size} bytes). Is the unit missing, as in 40MiB?"
            )
        if self.interleave % self.line_size:
            raise ValueError(f"a line of {self.line_size} bytes must lie in one slice. Raise l2.interleave")
        _check_not_both(self)
        return self


class Dram(Section, frozen=True):
    model: Choice = Field(description="The controller: fr-fcfs, fcfs, or your own.")
    channels: Count = Field(description="Independent channels (pseudo-channels, for HBM).")
    channel_bits: Count = Field(description="Width of one channel.")
    clock: Frequency = Field(description="The memory clock as nvidia-smi gives it: half the data rate.")
    banks: Count = Field(description="Banks in a channel.")
    row_size: Lines = Field(description="Data opened by one activation.")
    interleave: Lines = Field(description="Consecutive bytes that go to one channel.")
    queue: Count = Field(description="Reads that a controller chooses among, and as many writes.")
    requests_per_slice: Count = Field(description="Requests that an L2 slice can have on their way to DRAM.")
    latency: Nanoseconds = Field(description="From the L2 to an open row and back, on an idle channel.")
    activate: Nanoseconds = Field(description="Opening a row (tRCD).")
    precharge: Nanoseconds = Field(description="Closing a row (tRP).")
    row_cycle: Nanoseconds = Field(description="Between activations of one bank (tRC).")
    activate_interval: Nanoseconds = Field(description="Between activations in a channel (tFAW / 4).")
    row_timeout: Nanoseconds | None = Field(
        default=None,
        description="A row that nothing asks for within this time is closed. null: it stays open.",
    )
    turnaround: Nanoseconds = Field(description="Idle bus time on each change between reads and writes.")
    refresh_interval: Nanoseconds = Field(description="Between refreshes of a channel (tREFI).")
    refresh_time: Nanoseconds = Field(description="A refresh of all its banks (tRFC).")
    ecc_share: Share = Field(default=0, description="Check bits that take bus time, as a share of the data.")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.refresh_time > self.refresh_interval / 2:
            raise ValueError("refresh_time must be at most half of refresh_interval")
        return self


class Launch(Section, frozen=True):
    overhead: CyclesOrTime = Field(
        description="What a launch takes outside the SMs: a time such as 2us, or cycles."
    )
    overlap: Share = Field(
        default=0.75,
        description="The share of that which is hidden when launches are queued, in a sustained run.",
    )
    block_interval: Rate = Field(description="Cycles between block dispatches, for the whole chip.")
    queued_blocks: CountOrZero = Field(
        description="Blocks for each SM that are dispatched during the launch."
    )
    block_latency: Whole = Field(
        ge=2, le=MOST_CYCLES, description="Cycles from a block's end to the start of the next."
    )
    warp_interval: Cycles = Field(description="Cycles between warp starts, in one SM.")
    block_scheduler: Choice = Field(
        default="roomiest", description="Places the blocks: roomiest, roomiest-by-gpc, or your own."
    )
    overlap_streams: bool = Field(description="Whether kernels of different streams can run at once.")


class Host(Section, frozen=True):
    link_gb_per_s: Rate = Field(default=25, description="What a program's copies reach, in each direction.")
    copy_latency: Nanoseconds = Field(default=2000, description="What each copy or memset takes besides.")
    device_memory_gib: Count = Field(default=16, description="The device memory that a program can allocate.")


class Insert(Section, frozen=True):
    below_l1: Choices = Field(default=None, description="Your components for each SM, from the top down.")
    above_l2: Choices = Field(default=None, description="Those for each L2 slice.")
    below_l2: Choices = Field(default=None, description="Those for each DRAM channel.")


class Architecture(Section, frozen=True):
    name: str = Field(min_length=1, max_length=200, description="Shown in results and plots.")
    compute_capability: ComputeCapability = Field(description="The generation that source is compiled for.")
    sm: Sm
    pipes: Pipes
    tensor: dict[MmaTypes, dict[MmaShape, MmaTiming | None] | None] = Field(
        description="MMA instructions by input and accumulator type, then by shape. null removes one."
    )
    fetch: Fetch
    constant: Constant
    mio: Mio
    shared: Shared
    l1: L1
    tma: Tma | None = Field(default=None, description="The unit for bulk copies, if each SM has one.")
    cluster: Cluster | None = Field(default=None, description="The network between SMs, if there is one.")
    crossbar: Crossbar
    l2: L2
    dram: Dram
    launch: Launch
    host: Host = Field(default_factory=Host)
    insert: Insert = Field(default_factory=Insert)
    power: Power | None = Field(default=None, description="The model of energy. null: results have none.")

    @model_validator(mode="after")
    def _pin_the_transit(self) -> Self:
        """So that it stays as it is in variants that change a latency."""
        if self.mio.transit is None:
            object.__setattr__(
                self, "mio", self.mio.model_copy(update={"transit": min(round_trips(self)) // 2})
            )
        return self

    @model_validator(mode="after")
    def _count_the_overhead(self) -> Self:
        """If it is a time, in cycles of the full clock: tensor cores lower that only once they run."""
        if isinstance(self.launch.overhead, Delay):
            overhead = Delay.of(self.launch.overhead.nanoseconds, self.sm.clock)
            object.__setattr__(self, "launch", self.launch.model_copy(update={"overhead": overhead}))
        return self


def round_trips(config: Architecture) -> list[int]:
    """The latencies from a sub-core to the units that its SM shares, and back."""
    return [
        *(config.shared.latency, config.l1.latency, config.l1.texture_latency, config.sm.barrier_latency),
        *(config.fetch.l1_latency, max(2, config.constant.latency)),
    ]


PLUGIN_KEYS = {
    (name, key)
    for name, section in Architecture.model_fields.items()
    for key, field in getattr(section.annotation, "model_fields", {}).items()
    if NamesPlugin in field.metadata
}
