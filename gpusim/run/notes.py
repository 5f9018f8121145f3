"""What a reader of a launch's figures should know."""

from collections.abc import Iterable, Iterator, Mapping

from gpusim.hardware.engine.log import MAX_EVENTS
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.launch import Launch
from gpusim.isa.opcode import Action


def notes_of(launch: Launch, counters: Mapping[str, int]) -> Iterator[str]:
    program = launch.program
    yield from program.kernel.notes
    yield from program.notes
    instructions = program.kernel.instructions
    threads = zip(instructions, launch.profile.threads, strict=False)
    ran = [each for each, count in threads if count and each.opcode.name.startswith(("CCTL", "NANOSLEEP"))]

    if count := counters["sm.unknown_instructions"]:
        names = _listed(each.opcode.name.partition(".")[0] for each in instructions if not each.opcode.known)
        yield f"{count:,} instructions with unknown opcodes ({names}) were timed as integer ones."

    # An old recording has no addresses for its prefetches, and some cache controls have no model.
    prefetched = counters["l2.prefetch_sectors"] or program.config.l1.perfect
    idle = (Action.SPECIAL,) if prefetched else (Action.SPECIAL, Action.PREFETCH)
    controls = (each.opcode for each in ran if each.opcode.name.startswith("CCTL"))
    if names := _listed(opcode.name for opcode in controls if opcode.action in idle):
        yield f"{names} had no effect on the simulated caches."

    sleeps = (each for each in ran if each.opcode.action is Action.SLEEP and each.control is None)
    if any(each.sources and not each.immediate for each in sleeps):
        yield "A NANOSLEEP took no time, as the trace has no duration for it."

    if any(log.complete_until != NEVER for log in launch.logs.values()):
        yield f"Recording stopped at the limit of {MAX_EVENTS:,} events a run. Record fewer kernels."


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted({name[:40] for name in names})[:20])
