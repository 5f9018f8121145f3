"""Runs the simulation, and stops it when it has ceased to get anywhere."""

from collections.abc import Callable
from typing import Any, Final, final

from mypy_extensions import i64
from simpy.core import EmptySchedule

from gpusim.errors import GpusimError, PluginError
from gpusim.hardware.core.subcore import ISSUES
from gpusim.hardware.launch import Launch
from gpusim.hardware.observe.deadlock import stuck_error
from gpusim.hardware.topology import Topology
from gpusim.plugins.base import raised

_STEPS: Final = 256  # Of SimPy, between two looks.
# A plug-in can keep a stuck chip busy for ever. It is given up once no instruction has issued and no request
# has been answered for both this many cycles, and this many of the plug-ins' events and refusals.
PATIENT_CYCLES: Final = 50_000
PATIENT_EFFORT: Final = 2_000_000


@final
class Watchdog:
    def __init__(self, chip: Topology, launches: list[Launch]) -> None:
        self.chip = chip
        self.launches = launches
        self.steps = 0
        self.cycle, self.steps_before = -1, 0  # At the last look, and when that cycle was first seen.
        self.progress = (0, 0)
        self.since = chip.agenda.now()  # When progress was last seen,
        self.effort = self._effort()  # and how much the plug-ins had done by then.

    def run_until(self, done: Any, report: Callable[[], None]) -> None:
        step = self.chip.env.step
        while True:
            try:
                for _ in range(i64(_STEPS)):
                    step()
                    if done.callbacks is None:
                        return
            except EmptySchedule:
                raise stuck_error(self.chip, self.launches, self.since) from None
            except Exception as error:
                raise self._cause(error)  # noqa: B904 (it has its own cause)
            report()
            self._look()

    def _look(self) -> None:
        self.steps += _STEPS
        now = self.chip.agenda.now()
        if now != self.cycle:
            self.cycle, self.steps_before = now, self.steps
        elif self.steps - self.steps_before > PATIENT_EFFORT // 2:
            raise PluginError(
                f"{type(self.chip.env.next_owner()).__name__} has a loop that takes no time, so cycle "
                f"{now:,} never ends. Let it wait for a store, or for a timeout above 0."
            )
        issued = sum([launch.series.total(ISSUES) for launch in self.launches])
        progress = (issued, sum([int(launch.settled) for launch in self.launches]))
        if progress != self.progress:
            self.progress, self.since, self.effort = progress, now, self._effort()
        elif now - self.since > PATIENT_CYCLES and self._effort() - self.effort > PATIENT_EFFORT:
            raise stuck_error(self.chip, self.launches, self.since)

    def _effort(self) -> int:
        chip = self.chip
        refusals = sum([int(subcore.declined) for subcore in chip.subcores]) + int(chip.dispatcher.declined)
        return refusals + (self.steps if chip.insertions else 0)

    def _cause(self, error: Exception) -> BaseException:
        """SimPy raises a copy of what ended a process."""
        culprit: Any = self.chip.env.culprit()
        if culprit is None and self.chip.env.active_owner() is not None:  # It yielded what is no event.
            return raised(type(self.chip.env.active_owner()), "run", error)
        if culprit is None:
            return error.__cause__ if type(error.__cause__) is type(error) and error.__cause__ else error
        if isinstance(culprit.value, GpusimError):
            return culprit.value
        named = raised(type(culprit.owner), "run", culprit.value)
        named.__cause__ = culprit.value
        return named
