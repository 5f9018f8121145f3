"""Notebook controls for the main parameters, with the variant's time beside the baseline's."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from html import escape
from typing import Any

from gpusim.config import Config, ConfigSource
from gpusim.config.loading import load_config, nearest_preset
from gpusim.config.validation import suggest
from gpusim.errors import InputError, Stopped
from gpusim.extras import import_extra
from gpusim.notebook import in_notebook, with_cell_names
from gpusim.plugins.registry import users_plugins
from gpusim.results.plots.canvas import png_bytes
from gpusim.results.plots.times import plot_times
from gpusim.results.result import Result
from gpusim.results.tables import PLAIN_TEXT
from gpusim.results.text import caveats
from gpusim.run.parallel.background import Background, was_interrupted
from gpusim.run.parallel.cores import WORKER_DIED
from gpusim.run.parallel.plugin_code import PluginCode
from gpusim.run.parallel.pool import has_died
from gpusim.run.selection import Selection
from gpusim.run.simulate import simulate
from gpusim.study.controls import Control
from gpusim.study.tasks import describe_failure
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
_STOPPED = "Stopped. These settings have no result."


class Explorer:
    """Controls for some settings, which show themselves in a notebook. Each change is simulated at once.

    Args:
        workload: As for `simulate`.
        config: The baseline. By default, the preset nearest to the workload's code.
        keys: The settings that get a control.
        kernels: As for `simulate`.
        mode: As for `simulate`.
    """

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
        self._simulate = partial(simulate, loaded.recorded(self._base), kernels=kernels, mode=mode)
        self._controls, settings = [], self._base.settings()
        for key in [keys] if isinstance(keys, str) else keys:
            if key not in settings:
                raise InputError(f"{key}: is not a setting. {suggest(key, settings, 'settings')}")
            self._controls.append(Control(widgets, self._base, key))
            self._controls[-1].box.observe(lambda _: self._update(), names="value")
        self.controls = {control.key: control.box for control in self._controls}
        self._button = widgets.Button()
        self._button.on_click(lambda _: self._stop() if self._running else self._update())
        self._status = widgets.HTML()
        self._picture = widgets.Image(format="png", layout={"max_width": "min(100%, 1000px)"})
        inputs = [*(control.widget for control in self._controls), self._button]
        self.widget = widgets.VBox(
            [widgets.Box(inputs, layout={"flex_flow": "row wrap"}), self._status, self._picture]
        )

        self._background = Background()
        self._running: Future[Result] | None = None  # The only run whose outcome is still wanted.
        self._changed = threading.Condition()  # Outcomes arrive on another thread.
        self._scoreboard_baseline: Result | None = None
        self._baseline = self._result = self._simulate(self._base)
        self._update()

    @property
    def result(self) -> Result:
        """That of the latest settings that gave one. It waits for a run that is under way."""
        self._wait()
        return self._result

    @property
    def config(self) -> Config:
        """The config of `result`."""
        return self.result.config

    def _update(self) -> None:
        with self._changed:
            self._abandon()
            try:
                changes = {key: value for each in self._controls for key, value in each.change().items()}
                if changes:
                    self._start(self._base.with_changes(changes), self._compare)
                else:
                    self._draw(self._baseline, self._baseline)
            except Exception as error:  # A widget would only log it, and leave the old plot standing.
                self._fail(describe_failure(error))
        if not in_notebook():  # Nobody could make another change meanwhile.
            self._wait()

    def _start(self, config: Config, then: Callable[[Result], None]) -> None:
        plugins = PluginCode(users_plugins(config))
        self._running = self._background.start(partial(_run, self._simulate, plugins, config))
        self._show(f"Simulating {escape(config.name)}...", button="Stop")
        self._running.add_done_callback(partial(self._finish, then))

    def _finish(self, then: Callable[[Result], None], run: Future[Result]) -> None:
        with self._changed:
            if run is not self._running:
                return
            self._running = None
            try:
                if was_interrupted(run):
                    self._show(_STOPPED, button="Simulate")
                else:
                    then(run.result())
            except BaseException as error:  # Even a plug-in's sys.exit(). Nothing above would report it.
                self._fail(WORKER_DIED if has_died(run) else describe_failure(error))
            finally:
                self._changed.notify_all()

    def _wait(self) -> None:
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._running)
        except KeyboardInterrupt:
            self._stop()
            raise Stopped(_STOPPED) from None

    def _stop(self) -> None:
        with self._changed:
            self._abandon()
            self._show(_STOPPED, button="Simulate")

    def _abandon(self) -> None:
        if self._running:
            self._running = None
            self._background.stop()
            self._changed.notify_all()

    def _compare(self, variant: Result) -> None:
        """A changed latency switches to the scoreboard, whose own effect must not pass for the change's."""

        def with_scoreboard(baseline: Result) -> None:
            self._scoreboard_baseline = baseline
            self._draw(baseline, variant)

        was_asked_for = variant.config.sm.dependences != self._base.sm.dependences
        if was_asked_for or _dependences(variant) == _dependences(self._baseline):
            self._draw(self._baseline, variant)
        elif self._scoreboard_baseline:
            self._draw(self._scoreboard_baseline, variant)
        else:
            self._start(self._base.with_changes({"sm.dependences": "scoreboard"}), with_scoreboard)

    def _draw(self, before: Result, after: Result) -> None:
        self._result = after
        bars = {"baseline": before, "variant": after}
        self._picture.value = png_bytes(partial(plot_times, bars, before.workload))
        notes = caveats(after)
        if before is not self._baseline:
            notes.append("The baseline shown here uses the scoreboard too.")
        speedup = f"{'about ' * after.is_estimate}{before.time_us / after.time_us:.2f}"
        headline = f"{escape(after.gpu.name)}: <b>speed-up {speedup}</b>"
        self._show("<br>".join([headline, *map(escape, notes)]), with_picture=True)

    def _fail(self, message: str) -> None:
        style = "color: var(--jp-error-color1, #BB0000); white-space: pre-wrap; font: 1em/1.4 monospace"
        self._show(f'<div style="{style}">{escape(with_cell_names(message))}</div>', button="Simulate")

    def _show(self, status: str, button: str = "", with_picture: bool = False) -> None:
        """The picture is hidden unless it is that of the settings in the controls."""
        self._picture.layout.visibility = "visible" if with_picture else "hidden"
        self._button.description = button
        self._button.layout.visibility = "visible" if button else "hidden"
        self._status.value = f'<div class="{PLAIN_TEXT}">{status}</div>'

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options)


def _run(simulate: Callable[[Config], Result], plugins: PluginCode, config: Config) -> Result:
    plugins.install()
    return simulate(config)


def _dependences(result: Result) -> list[str]:
    return [record.dependences for record in result.records]
