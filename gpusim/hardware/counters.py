"""Counters, each declared with its unit and meaning. Every launch has its own set."""

from typing import final

from mypy_extensions import i64, mypyc_attr


@final
@mypyc_attr(acyclic=True)
class Tally:
    value: i64 = 0


class Counters:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.declared: list[tuple[str, str, str, Tally]] = []

    def declare(self, name: str, unit: str, meaning: str) -> Tally:
        tally = Tally()
        self.declared.append((f"{self.prefix}.{name}", unit, meaning, tally))
        return tally


@final
class SmCounters(Counters):
    def __init__(self) -> None:
        super().__init__("sm")
        add = self.declare
        self.blocks = add("blocks", "blocks", "Blocks that ran.")
        self.active_cycles = add("active_cycles", "cycles", "Cycles with a resident block, summed over SMs.")
        self.warp_cycles = add("warp_cycles", "cycles", "Cycles from start to exit, summed over warps.")
        self.warp_instructions = add("warp_instructions", "instructions", "Instructions issued.")
        self.fp16_flops = add("fp16_flops", "operations", "Half precision, outside the tensor cores.")
        self.fp32_flops = add("fp32_flops", "operations", "Single precision. An FMA is two.")
        self.fp64_flops = add("fp64_flops", "operations", "Double precision, outside the tensor cores.")
        self.unknown = add("unknown_instructions", "instructions", "Unknown opcodes, run as integer ones.")
        self.bank_conflicts = add("register_conflicts", "cycles", "Issue slots lost to register banks.")
        self.fetch_misses = add("fetch_misses", "lines", "Instruction lines that the L0 caches asked for.")
        self.constant_misses = add("constant_misses", "lines", "Misses of the sub-cores' constant caches.")


@final
class TensorCounters(Counters):
    def __init__(self) -> None:
        super().__init__("tensor")
        add = self.declare
        self.instructions = add("instructions", "instructions", "MMA instructions.")
        self.fma = add("fma", "multiply-adds", "Their work, the zeros of sparse operands included.")
        self.busy_cycles = add("busy_cycles", "cycles", "Cycles in use, summed over tensor cores.")


@final
class SharedCounters(Counters):
    def __init__(self) -> None:
        super().__init__("shared")
        add = self.declare
        self.requests = add("requests", "instructions", "Loads, stores and atomics with an active lane.")
        self.wavefronts = add("wavefronts", "wavefronts", "Passes through the banks that those took.")
        self.bank_conflicts = add("bank_conflicts", "wavefronts", "Passes beyond what their width needs.")


@final
class L1Counters(Counters):
    def __init__(self) -> None:
        super().__init__("l1")
        add = self.declare
        self.load_requests = add("load_requests", "instructions", "Global and local loads, LDGSTS included.")
        self.load_sectors = add("load_sectors", "sectors", "What those asked for: hits + merged + misses.")
        self.load_hits = add("load_hits", "sectors", "Found in the L1.")
        self.load_merged = add("load_merged", "sectors", "Already on their way from the L2.")
        self.load_misses = add("load_misses", "sectors", "Asked of the L2, loads that skip the L1 included.")
        self.local_load_sectors = add("local_load_sectors", "sectors", "The local part of load_sectors.")
        self.store_requests = add("store_requests", "instructions", "Global and local stores.")
        self.store_sectors = add("store_sectors", "sectors", "What those wrote. The L1 writes through.")
        self.store_merged = add("store_merged", "sectors", "Joined an earlier store on its way to the L2.")
        self.atomic_sectors = add("atomic_sectors", "sectors", "Global atomics, passed on to the L2.")
        self.wavefronts = add("wavefronts", "wavefronts", "Passes through the data array, shared included.")


@final
class CrossbarCounters(Counters):
    def __init__(self) -> None:
        super().__init__("crossbar")
        add = self.declare
        self.requests = add("requests", "packets", "From the SMs to the L2, one for each line.")
        self.replies = add("replies", "packets", "Data and acknowledgements, one for each request.")
        self.request_bytes = add("request_bytes", "bytes", "Sent to the L2. A read's request is 32.")
        self.reply_bytes = add("reply_bytes", "bytes", "Data returned to the SMs.")


@final
class L2Counters(Counters):
    def __init__(self) -> None:
        super().__init__("l2")
        add = self.declare
        self.read_sectors = add("read_sectors", "sectors", "Read by the SMs: hits + merged + misses.")
        self.read_hits = add("read_hits", "sectors", "Found in the SM's own partition.")
        self.read_merged = add("read_merged", "sectors", "Already on their way there.")
        self.read_misses = add("read_misses", "sectors", "Asked of DRAM or of the other partition.")
        self.coalesced_sectors = add("coalesced_sectors", "sectors", "Reads that shared another's reply.")
        self.write_sectors = add("write_sectors", "sectors", "Written by the SMs: hits + misses.")
        self.write_hits = add("write_hits", "sectors", "Were in the SM's own partition already.")
        self.write_misses = add("write_misses", "sectors", "Were not. They are allocated without a fetch.")
        self.atomic_sectors = add("atomic_sectors", "sectors", "Updated by atomics and reductions.")
        self.fabric_sectors = add("fabric_sectors", "sectors", "Passed on to another partition.")
        self.fill_sectors = add("fill_sectors", "sectors", "Fetched from DRAM.")
        self.writeback_sectors = add("writeback_sectors", "sectors", "Dirty and evicted to DRAM.")


@final
class DramCounters(Counters):
    def __init__(self) -> None:
        super().__init__("dram")
        add = self.declare
        self.read_bytes = add("read_bytes", "bytes", "32 for each of l2.fill_sectors.")
        self.write_bytes = add("write_bytes", "bytes", "32 for each of l2.writeback_sectors.")
        self.row_hits = add("row_hits", "requests", "Served from an open row.")
        self.row_misses = add("row_misses", "requests", "Had to open their row.")


def all_counters() -> list[Counters]:
    return [
        SmCounters(),
        TensorCounters(),
        SharedCounters(),
        L1Counters(),
        CrossbarCounters(),
        L2Counters(),
        DramCounters(),
    ]
