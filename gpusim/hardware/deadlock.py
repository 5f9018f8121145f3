# interpreted: it runs at most once.
"""Says what every stuck warp waits for."""

from gpusim.errors import SimulationError
from gpusim.hardware import stalls
from gpusim.hardware.chip import Chip
from gpusim.hardware.queue import NEVER
from gpusim.hardware.warp import Warp

_LISTED = 16


def deadlock_error(chip: Chip) -> SimulationError:
    polls = {
        packet.access.warp: f"polls {flag:#x}, which has had {each.flags.writes.get(flag, 0)} of the "
        f"{dict(packet.sync.waits)[flag]} writes that release it"
        for each in chip.slices
        for flag, packets in each.flags.polls.items()
        for packet in packets
        if packet.access is not None and packet.sync is not None
    }
    warps = sorted(
        (warp for subcore in chip.subcores for warp in subcore.warps),
        key=lambda warp: (warp not in polls, warp.block.number, warp.slot),
    )
    lines = [f"  {_place(warp)} {polls.get(warp) or _wait(warp)}" for warp in warps[:_LISTED]]
    if len(warps) > _LISTED:
        lines.append(f"  and {len(warps) - _LISTED} more warps")
    kernel = warps[0].launch.program.kernel
    remedy = (
        "The blocks that would release them cannot be resident at the same time on this GPU: "
        "launch fewer blocks, or choose a larger config."
        if polls
        else "Check that every warp of a block reaches the same barriers, with the same thread counts."
    )
    return SimulationError(
        f"{kernel.origin}: {kernel.header.name[:80]} is deadlocked at cycle {chip.agenda.now} on "
        f"{chip.config.name}.\n" + "\n".join([*lines, remedy])
    )


def _place(warp: Warp) -> str:
    held_by = warp.gate if warp.gate is not None and warp.gate_opens_at == NEVER else warp.op
    index = warp.block.slots.index(warp.slot)
    return f"SM {warp.sm}, block {warp.block.number}, warp {index}, PC {held_by.pc:#06x}:"


def _wait(warp: Warp) -> str:
    for number, barrier in warp.block.barriers.items():
        if any(access.warp is warp for access in barrier.waiting):
            expected = barrier.expected or warp.block.running
            return f"waits at barrier {number}, which {barrier.arrived} of {expected} warps have reached"
    return f"is in state {stalls.NAMES[warp.state]}"
