# interpreted: it runs at most once.
"""Says why a chip is stuck: the plug-in that holds it up, or what every warp waits for."""

from gpusim.errors import PluginError, SimulationError
from gpusim.hardware.core.warp import Warp
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.launch import Launch
from gpusim.hardware.program import stalls
from gpusim.hardware.program.op import Op
from gpusim.hardware.topology import Topology

_LISTED = 16


def stuck_error(chip: Topology, launches: list[Launch], since: int) -> SimulationError:
    return _plugin_error(chip, since) or _deadlock(chip, launches)


def _plugin_error(chip: Topology, since: int) -> PluginError | None:
    for insertion in chip.insertions:  # The lowest come first, and what they hold those above wait for.
        if lost := insertion.chain.lost():
            return lost
    refusing = [(each.scheduler, "ready warps") for each in chip.subcores if each.next_cycle != NEVER]
    if chip.dispatcher.roomy and not any(each.arbiter.order for each in chip.subcores):
        refusing.append((chip.dispatcher.scheduler, "waiting blocks"))  # type: ignore[arg-type]
    for guard, choices in refusing:
        if hasattr(guard, "plugin"):
            return PluginError(
                f"{type(guard.plugin).__name__}.select has chosen none of the {choices} since cycle "
                f"{since:,}, and nothing else is left to run. It must choose one in the end."
            )
    return None


def _deadlock(chip: Topology, launches: list[Launch]) -> SimulationError:
    polls = {
        (packet.sm, packet.ledger.number, packet.warp): f"polls {flag:#x}, which has had "
        f"{each.flags.writes(packet.ledger, flag)} of the {dict(packet.sync.waits)[flag]} writes "
        "that release it"
        for each in chip.slices
        for flag, packet in each.flags.waiting()
        if packet.sync is not None
    }

    def poll(warp: Warp) -> str:
        return polls.get((warp.sm, warp.kernel, warp.number), "")

    warps = sorted(
        (warp for subcore in chip.subcores for warp in subcore.arbiter.resident()),
        key=lambda warp: (not poll(warp), warp.block, warp.slot),
    )
    lines = [f"  {_place(warp)} {poll(warp) or _wait(chip, warp)}" for warp in warps[:_LISTED]]
    if len(warps) > _LISTED:
        lines.append(f"  and {len(warps) - _LISTED} more warps")
    kernel = (warps[0].launch if warps else launches[0]).program.kernel
    remedy = (
        "The blocks that would release them cannot be resident at the same time on this GPU: "
        "launch fewer blocks, or choose a larger config."
        if polls
        else "Check that every warp of a block reaches the same barriers, with the same counts."
    )
    cycle = max((warp.account.since - warp.launch.start for warp in warps), default=0)
    return SimulationError(
        f"{kernel.origin}: {kernel.header.name[:80]} is deadlocked at cycle {cycle} on "
        f"{chip.config.name}.\n" + "\n".join([*lines, remedy])
    )


def _place(warp: Warp) -> str:
    held_by = _closed_gate(warp) or warp.op
    index = warp.number % warp.launch.occupancy.warps
    return f"SM {warp.sm}, block {warp.block}, warp {index}, PC {held_by.pc:#06x}:"


def _wait(chip: Topology, warp: Warp) -> str:
    block = chip.sms[warp.sm].blocks.block_in(warp.slot)
    for number, barrier in block.barriers.items():
        if any(issued.warp is warp for issued in barrier.waiting):
            expected = barrier.expected or block.running
            return f"waits at barrier {number}, which {barrier.arrived} of {expected} warps have reached"
    if block.cluster:
        member = block.member()
        for offset, each in member.mbarriers.items():
            if any(issued.warp is warp for issued in each.waiting):
                return (
                    f"waits for phase {each.phase} of the mbarrier at {offset:#x}, which lacks "
                    f"{each.pending} of {each.expected} arrivals and {each.bytes} bytes"
                )
        if any(issued.warp is warp for issued in member.barrier.waiting):
            late = member.barrier.heard.index(min(member.barrier.heard))
            return f"waits at its cluster's barrier, which the block of rank {late} has not reached"
    gate = _closed_gate(warp)
    return (
        "waits for its earlier instructions" if gate is None else f"is in state {stalls.NAMES[gate.reason]}"
    )


def _closed_gate(warp: Warp) -> Op | None:
    return warp.holds.gate if warp.holds.gate_opens_at == NEVER else None
