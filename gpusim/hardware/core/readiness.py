"""When a warp's next instruction is ready, and which state each cycle until then belongs to.

Reasons can overlap. A cycle goes to the first of these that holds: the last instruction's stall count,
a taken branch, a barrier, fence or sleep, a fetch, a fixed latency, a long scoreboard, a short scoreboard.
"""

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware.core.warp import Warp
from gpusim.hardware.program import stalls
from gpusim.hardware.program.op import Needs
from gpusim.hardware.program.timing import NONE


def settle(warp: Warp, predicate_latency: i64) -> bool:
    """Charge the warp up to the cycle at which it is ready. Returns False if that is not known yet."""
    holds, account, hazards, needs = warp.holds, warp.account, warp.hazards, warp.op.needs
    if (holds.gate is not None or holds.fill is not None) and holds.still_hold(
        account, warp.op.timing.is_arithmetic
    ):
        return False
    latest = account.since
    waits = needs.waits_while_reading if hazards.unread or hazards.read_at > latest else needs.waits
    for hazard in waits:
        if hazards.pending(hazard):
            return False
        latest = max(latest, hazards.ready_at(hazard))
    if holds.depbar is not None:
        if not _few_are_pending(warp, holds.depbar.needs):
            return False
        holds.set_depbar(None)
    if needs.watches_first and not _few_are_pending(warp, needs):
        return False
    if needs.guard != NONE:
        if hazards.pending(needs.guard):
            return False
        producer = hazards.producer(needs.guard)
        if producer != NONE:
            extra = max(0, predicate_latency - warp.ops[producer].timing.latency)
            _wait_for(warp, needs.guard, hazards.ready_at(needs.guard) + extra)
    if latest > account.since:
        _charge_waits(warp, waits, stalls.WAIT)
        if latest > account.since:
            _charge_waits(warp, waits, stalls.LONG_SCOREBOARD)
            _charge_waits(warp, waits, NONE)
    return True


def _few_are_pending(warp: Warp, depbar: Needs) -> bool:
    hazards = warp.hazards
    if hazards.pending(depbar.watch) > depbar.allowed:
        return False
    _wait_for(warp, depbar.watch, hazards.ready_at(depbar.watch))
    return True


def _charge_waits(warp: Warp, waits: vec[i64], reason: i64) -> None:
    """Charge the wait for the latest result of one kind, or of any kind."""
    hazards = warp.hazards
    last: i64 = NONE
    until = warp.account.since
    for hazard in waits:
        ready_at = hazards.ready_at(hazard)
        if ready_at > until and (reason == NONE or warp.ops[hazards.producer(hazard)].reason == reason):
            last = hazard
            until = ready_at
    _wait_for(warp, last, until)


def _wait_for(warp: Warp, hazard: i64, until: i64) -> None:
    if until > warp.account.since:
        warp.account.wait_for(warp.ops[warp.hazards.producer(hazard)], until)
