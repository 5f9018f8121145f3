"""When a warp's next instruction is ready, and which state each cycle until then belongs to.

Reasons can overlap. A cycle goes to the first of these that holds: the last instruction's stall count,
a taken branch, a barrier, fence or sleep, a fetch, a fixed latency, a long scoreboard, a short scoreboard.
"""

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware import stalls
from gpusim.hardware.op import NONE
from gpusim.hardware.queue import NEVER
from gpusim.hardware.warp import Warp


def is_held(warp: Warp) -> bool:
    """Whether a barrier, a fence or a fetch still holds the whole warp. If not, charge what they took."""
    gate = warp.gate
    if gate is not None and not (gate.defers and warp.op.is_arithmetic and warp.has_work()):
        if warp.gate_opens_at == NEVER:
            warp.state = gate.reason
            return True
        warp.charge(gate.reason, warp.gate_opens_at)
        warp.gate = None
    fill = warp.fill
    if fill is not None:
        state = stalls.IMC_MISS if warp.has_constant else stalls.NO_INSTRUCTION
        if fill.ready_at == NEVER:
            warp.state = state
            return True
        warp.charge(state, fill.ready_at)
        warp.fill = None
    return False


def settle(warp: Warp, predicate_latency: i64) -> bool:
    """Charge the warp up to the cycle at which it is ready. Returns False if that is not known yet."""
    if (warp.gate is not None or warp.fill is not None) and is_held(warp):
        return False
    op = warp.op
    hazards = warp.hazards
    latest = warp.since
    waits = op.waits_while_reading if warp.unread or warp.read_at > latest else op.waits
    for hazard in waits:
        if hazards.pending(hazard):
            warp.state = hazards.state(hazard)
            return False
        latest = max(latest, hazards.ready_at(hazard))
    depbar = warp.depbar
    if depbar is not None:
        if hazards.pending(depbar.watch) > depbar.allowed:
            warp.state = hazards.state(depbar.watch)
            return False
        warp.wait_for(depbar.watch, hazards.ready_at(depbar.watch))
        warp.depbar = None
    if op.guard != NONE:
        if hazards.pending(op.guard):
            warp.state = hazards.state(op.guard)
            return False
        producer = hazards.producer(op.guard)
        if producer != NONE:
            extra = max(0, predicate_latency - warp.ops[producer].latency)
            warp.wait_for(op.guard, hazards.ready_at(op.guard) + extra)
    if latest > warp.since:
        _charge_waits(warp, waits, stalls.WAIT)
        if latest > warp.since:
            _charge_waits(warp, waits, stalls.LONG_SCOREBOARD)
            _charge_waits(warp, waits, NONE)
    return True


def _charge_waits(warp: Warp, waits: vec[i64], reason: i64) -> None:
    """Charge the wait for the latest result of one kind, or of any kind."""
    hazards = warp.hazards
    last: i64 = NONE
    until = warp.since
    for hazard in waits:
        ready_at = hazards.ready_at(hazard)
        if ready_at > until and (reason == NONE or warp.ops[hazards.producer(hazard)].reason == reason):
            last = hazard
            until = ready_at
    warp.wait_for(last, until)
