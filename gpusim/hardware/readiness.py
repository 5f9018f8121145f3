"""When a warp's next instruction is ready, and which state each cycle until then belongs to.

Reasons can overlap. A cycle goes to the first of these that holds: the last instruction's stall count,
a taken branch, a barrier, fence or sleep, a fetch, a fixed latency, a long scoreboard, a short scoreboard.
"""

from mypy_extensions import i64

from gpusim.hardware import stalls
from gpusim.hardware.op import NONE
from gpusim.hardware.queue import NEVER
from gpusim.hardware.warp import Hazard, Warp


def is_held(warp: Warp) -> bool:
    """Whether a barrier, a fence or a fetch still holds the whole warp. If not, charge what they took."""
    if warp.gated and not (warp.gate.producer.defers and warp.op.is_arithmetic and warp.has_work()):
        if warp.gate.pending:
            warp.state = warp.gate.producer.reason
            return True
        warp.charge(warp.gate.producer.reason, warp.gate.ready_at)
        warp.gated = False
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
    if (warp.gated or warp.fill is not None) and is_held(warp):
        return False
    op = warp.op
    hazards = warp.hazards
    latest = warp.since
    waits = op.waits_while_reading if warp.unread or warp.read_at > latest else op.waits
    for index in waits:
        hazard = hazards[index]
        if hazard.pending:
            warp.state = hazard.raised_for
            return False
        if hazard.ready_at > latest:
            latest = hazard.ready_at
    if warp.depbar is not None:
        hazard = hazards[warp.depbar.watch]
        if hazard.pending > warp.depbar.allowed:
            warp.state = hazard.raised_for
            return False
        warp.wait_for(hazard.producer, hazard.ready_at)
        warp.depbar = None
    if op.guard != NONE:
        hazard = hazards[op.guard]
        if hazard.pending:
            warp.state = hazard.raised_for
            return False
        producer = hazard.producer
        if producer.index != NONE:
            warp.wait_for(producer, hazard.ready_at + max(0, predicate_latency - producer.latency))
    if latest > warp.since:
        _charge_waits(warp, waits, stalls.WAIT)
        if latest > warp.since:
            _charge_waits(warp, waits, stalls.LONG_SCOREBOARD)
            _charge_waits(warp, waits, NONE)
    return True


def _charge_waits(warp: Warp, waits: list[i64], reason: int) -> None:
    """Charge the wait for the latest result of one kind, or of any kind."""
    last: Hazard | None = None
    until = warp.since
    for index in waits:
        hazard = warp.hazards[index]
        if hazard.ready_at > until and (reason == NONE or hazard.producer.reason == reason):
            last = hazard
            until = hazard.ready_at
    if last is not None:
        warp.wait_for(last.producer, until)
