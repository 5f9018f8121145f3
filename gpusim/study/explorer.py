"""Notebook controls for the main parameters, with the stall breakdown beside the baseline's."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial
from html import escape
from typing import Any

from gpusim.config import Config, ConfigSource
from gpusim.config.loading import load_config, nearest_preset
from gpusim.config.validation import suggest
from gpusim.config.yaml_reader import parse_scalar
from gpusim.errors import GpusimError, InputError
from gpusim.extras import import_extra
from gpusim.results.figures import total
from gpusim.results.plots.canvas import png_bytes
from gpusim.results.plots.stalls import plot_stall_bars
from gpusim.results.result import Result
from gpusim.results.text import caveats
from gpusim.run.selection import Selection
from gpusim.run.simulate import simulate
from gpusim.study.scaling import scaled
from gpusim.workloads.resolve import WorkloadSource, load_workload

MAIN_KEYS = (
    "sm.count",
    "sm.max_warps",
    "sm.scheduler",
    "l1.size",
    "l2.size",
    "l2.latency",
    "dram.channels",
    "dram.latency",
)


class Explorer:
    """Shows itself in a notebook. `config` and `result` are those of the variant on display."""

    def __init__(
        self,
        workload: WorkloadSource,
        config: ConfigSource | None = None,
        *,
        keys: Iterable[str] = MAIN_KEYS,
        kernels: Selection = None,
        mode: str = "detailed",
    ) -> None:
        widgets = import_extra("ipywidgets", "notebook", "The explorer")
        loaded = load_workload(workload)
        self._base = nearest_preset(loaded.binary_version) if config is None else load_config(config)
        self._simulate = partial(simulate, loaded, kernels=kernels, mode=mode)
        self._settings = settings = self._base.settings()
        self.controls: dict[str, Any] = {}
        for key in keys:
            if key not in settings:
                raise InputError(f"{key}: is not a setting. {suggest(key, settings, 'settings')}")
            self.controls[key] = widgets.Combobox(
                value=str(settings[key]),
                options=_choices(self._base, key),
                description=key,
                continuous_update=False,  # Simulate on Enter, not on each keystroke.
                style={"description_width": "9em"},
            )
            self.controls[key].observe(lambda _: self._update(), names="value")
        self._status = widgets.HTML()
        self._picture = widgets.Image(format="png", layout={"max_width": "100%"})
        columns = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        self.widget = widgets.VBox([columns, self._status, self._picture])

        self.config: Config = self._base
        self.result: Result = self._simulate(self._base)
        self._baseline = self.result
        self._draw(self._baseline)

    def _update(self) -> None:
        typed = {key: control.value.strip() for key, control in self.controls.items()}
        changes = {
            key: parse_scalar(text)
            for key, text in typed.items()
            if text not in ("", str(self._settings[key]))
        }
        self._status.value = "Simulating..."
        try:
            config = self._base.with_changes(changes)
            result = self._simulate(config) if changes else self._baseline
            # A changed latency switches to the scoreboard, whose own effect must not pass for the change's.
            switched = _policies(result) != _policies(self._baseline) and "sm.dependences" not in changes
            baseline = self._scoreboard_baseline if switched else self._baseline
        except GpusimError as error:
            self._status.value = f'<span style="color:#BB0000">{escape(str(error))}</span>'
        else:
            self.config, self.result = config, result
            self._draw(baseline)

    @cached_property
    def _scoreboard_baseline(self) -> Result:
        return self._simulate(self._base.with_changes({"sm.dependences": "scoreboard"}))

    def _draw(self, before: Result) -> None:
        after = self.result
        bars = [
            (f"{name}, {result.cycles:,} cycles", total(record.stalls for record in result.records))
            for name, result in (("baseline", before), ("variant", after))
        ]
        self._picture.value = png_bytes(partial(plot_stall_bars, bars, before.workload, False))
        notes = caveats(after)
        if before is not self._baseline:
            notes.append("The baseline shown here uses the scoreboard too.")
        headline = f"{escape(self.config.name)}: <b>speed-up {before.time_us / after.time_us:.2f}</b>"
        self._status.value = "<br>".join([headline, *map(escape, notes)])

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options)


def _policies(result: Result) -> list[str]:
    return [record.dependences for record in result.records]


def _choices(config: Config, key: str) -> list[str]:
    """Values to offer. Any other can be typed."""
    if key == "sm.scheduler":
        return ["gty", "gto", "lrr", "two-level"]
    value = config.settings()[key]
    choices = []
    for factor in (0.25, 0.5, 1, 2, 4):
        choice = scaled(config, {key: factor}).get(key, value)
        with suppress(InputError):  # An L1 smaller than its shared memory, say.
            config.with_changes({key: choice})
            choices.append(str(choice))
    return list(dict.fromkeys(choices))
