"""The parameters of the power model. docs/power.md has its formulas."""

from pydantic import Field

from gpusim.config.section import Section
from gpusim.config.units import LARGEST_SIZE, Count, Frequency, Number, Picojoules, Share, Size, Watts


class Reference(Section, frozen=True):
    sm_clock: Frequency = Field(description="At this `sm.clock` the SMs' voltage counts as 1.")
    l2_clock: Frequency = Field(description="At this `l2.clock` the L2's voltage counts as 1.")
    sm_count: Count = Field(
        description="The `sm.count` that the crossbar's part of the L2's energies is for."
    )
    l1_size: Size = Field(ge=1, le=LARGEST_SIZE, description="The `l1.size` that the L1's energies are for.")
    l2_size: Size = Field(ge=1, le=LARGEST_SIZE, description="The `l2.size` that the L2's energies are for.")
    l2_array_share: Share = Field(
        description="The part of the L2's energies that its array takes. The crossbar has the rest."
    )


class Voltage(Section, frozen=True):
    slope: Number = Field(ge=0, le=4, description="The percent of voltage that one percent of clock takes.")
    floor: Number = Field(ge=0.1, le=1, description="The lowest voltage, where the reference's is 1.")


class Static(Section, frozen=True):
    board: Watts = Field(description="Fans, regulators and links, whatever the GPU.")
    dram: Watts = Field(description="The standby of DRAM and its interface, for each TB/s of peak bandwidth.")
    sm: Watts = Field(description="The leakage and clock of one SM's logic, at a voltage of 1.")
    sram: Watts = Field(description="The leakage and clock of each MiB of registers, L1 and L2.")


class Energy(Section, frozen=True):
    launch: Picojoules = Field(description="Starting a kernel.")
    block: Picojoules = Field(description="Starting a block.")
    instruction: Picojoules = Field(description="Fetching, scheduling and issuing any warp instruction.")
    move: Picojoules = Field(
        description="An active lane of a move, select, comparison or address calculation."
    )
    int: Picojoules = Field(description="A lane of any other instruction of the integer pipe.")
    imad: Picojoules = Field(description="A lane of an integer multiply-add.")
    fp32_add: Picojoules = Field(description="A lane of a single-precision add or multiply.")
    fp32: Picojoules = Field(description="A lane of a single-precision multiply-add.")
    fp16: Picojoules = Field(description="A lane of paired half-precision arithmetic.")
    fp64_add: Picojoules = Field(description="A lane of a double-precision add, multiply or comparison.")
    fp64: Picojoules = Field(description="A lane of a double-precision multiply-add.")
    sfu: Picojoules = Field(description="A lane of a transcendental, conversion or bit count.")
    mma_f16: Picojoules = Field(description="A multiply-add of a tensor core, with FP16 inputs.")
    mma_bf16: Picojoules = Field(description="The same with BF16 inputs.")
    mma_tf32: Picojoules = Field(description="The same with TF32 inputs.")
    mma_f64: Picojoules = Field(description="The same with FP64 inputs.")
    mma_fp8: Picojoules = Field(description="The same with FP8 inputs. FP4 takes half.")
    mma_s8: Picojoules = Field(
        description="The same with INT8 inputs. INT4 takes half, and one bit an eighth."
    )
    mma_register: Picojoules = Field(
        description="A warp's register of A or B, for an MMA that is not a warpgroup's."
    )
    mma_wavefront: Picojoules = Field(description="128 bytes of shared memory, for a warpgroup's MMA.")
    lsu_lane: Picojoules = Field(description="An active lane of a load, store, atomic or shuffle.")
    global_lane: Picojoules = Field(description="What a lane of a global or local access takes besides.")
    lsu_byte: Picojoules = Field(description="A byte between a lane's registers and the LSU.")
    l1_byte: Picojoules = Field(
        description="A byte that the array of the L1 and shared memory gives or takes."
    )
    wavefront: Picojoules = Field(description="A pass through that array, however few its bytes.")
    l1_sector: Picojoules = Field(description="A sector that is looked up in the L1, or that the TMA moves.")
    l2_request: Picojoules = Field(description="A packet's way to the L2 and back, and its lookup.")
    l2_read: Picojoules = Field(description="A sector that a slice sends to an SM or to the other partition.")
    l2_write: Picojoules = Field(description="A sector that an SM writes.")
    l2_atomic: Picojoules = Field(description="A sector that an atomic updates.")
    dram_read: Picojoules = Field(description="A byte from DRAM.")
    dram_write: Picojoules = Field(description="A byte to DRAM.")
    dram_activate: Picojoules = Field(description="Opening and closing a row.")


class DataShare(Section, frozen=True):
    arithmetic: Share = Field(description="The part of the pipes' energy that zeros do not take.")
    tensor: Share = Field(description="The same for the tensor cores.")
    l1: Share = Field(description="The same for the LSU, the L1 and shared memory.")
    l2: Share = Field(description="The same for the L2 and the crossbar.")
    dram: Share = Field(description="The same for DRAM.")


class Power(Section, frozen=True):
    caveat: str = Field(
        default="", max_length=1000, description="What was not measured. Every result repeats it."
    )
    limit: Watts | None = Field(
        default=None, gt=0, description="In a sustained run, the SM clock falls to keep to it. null: none."
    )
    activity: Number = Field(
        default=1,
        ge=0,
        le=2,
        description="How much the data switches: 1 for random numbers, and 0 for zeros.",
    )
    chip_scale: Number = Field(
        default=1, ge=0.01, le=100, description="A factor on all that the chip takes, for another process."
    )
    dram_scale: Number = Field(
        default=1, ge=0.01, le=100, description="A factor on DRAM's energies, for another type."
    )
    reference: Reference
    voltage: Voltage
    static: Static
    energy: Energy
    data_share: DataShare
