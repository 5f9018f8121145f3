"""`tune`: run the microbenchmarks, and derive a config from their timings."""

import re
from contextlib import closing, suppress

from tqdm import tqdm

import gpusim
from gpusim.calibrate.driver import Driver
from gpusim.calibrate.tune.document import commented_yaml
from gpusim.calibrate.tune.measurements import Measurements, load_measurements
from gpusim.calibrate.tune.memory_rules import MEMORY_RULES
from gpusim.calibrate.tune.metering import meter_gpu
from gpusim.calibrate.tune.plan import plan
from gpusim.calibrate.tune.power_rules import fit_power, keep_base_power
from gpusim.calibrate.tune.probe import Backend
from gpusim.calibrate.tune.real import RealGpu
from gpusim.calibrate.tune.sheet import Sheet, Unmeasured
from gpusim.calibrate.tune.simulated import SimulatedGpu
from gpusim.calibrate.tune.sm_rules import sm_rules
from gpusim.calibrate.tune.structure import apply_attributes, nearest_card
from gpusim.config import Config, ConfigSource, load_config
from gpusim.config.config import differences
from gpusim.config.yaml_reader import StrPath
from gpusim.emulator.toolchain import compiler_file
from gpusim.errors import InputError
from gpusim.files import atomic_path
from gpusim.results.names import printable, shorten
from gpusim.results.text import aligned


class Tuning:
    """A `config`, the `base` that filled its gaps, and the `origins` of the other values."""

    def __init__(
        self, measurements: Measurements, base: Config | None = None, name: str | None = None
    ) -> None:
        self._measurements = measurements
        self.base = base or nearest_card(measurements.device)
        own_name = "-".join(re.findall(r"[a-z0-9]+", measurements.device.name.lower()))[:100] or "tuned"
        sheet = Sheet(measurements, self.base, name or own_name)
        apply_attributes(sheet)
        for rule in (*sm_rules(sheet), *MEMORY_RULES):
            with suppress(Unmeasured):
                rule(sheet)
        if measurements.power:
            fit_power(sheet, measurements.power)
        else:
            keep_base_power(sheet)
        self.config = sheet.config
        self.origins = sheet.origins
        self.notes = list(dict.fromkeys(sheet.notes))

    def to_yaml(self) -> str:
        """A complete config file, in which each value says where it came from."""
        device = self._measurements.device.name
        return commented_yaml(self.config, self.origins, device, self.base.name, self.notes)

    def save(self, path: StrPath) -> None:
        """Write `to_yaml()` to a file."""
        with atomic_path(path) as scratch:
            scratch.write_text(self.to_yaml(), "utf-8")

    def save_measurements(self, path: StrPath) -> None:
        """Write the raw timings, from which `tune(measurements=path)` derives the config on any machine."""
        self._measurements.save(path)

    def __str__(self) -> str:
        measured = sum(origin.startswith("[measured]") for origin in self.origins.values())
        rows = [
            [key, str(theirs), str(ours), self.origins.get(key, "")]
            for key, (theirs, ours) in differences(self.base, self.config).items()
        ]
        head = printable(
            f"{self._measurements.device.name}: {measured} values measured, "
            f"{len(rows)} differ from {self.base.name}"
        )
        table = aligned([["key", self.base.name, "tuned", "origin"], *rows], left=(0, 3))
        return f"{head}\n\n{table}" if rows else head

    def __repr__(self) -> str:
        return f"<Tuning {self.config.name}>"


def tune(
    *,
    device: int | None = None,
    simulated: ConfigSource | None = None,
    measurements: StrPath | None = None,
    power: bool = False,
    base: ConfigSource | None = None,
    name: str | None = None,
    progress: bool = False,
) -> Tuning:
    """Derive a config from microbenchmarks. By default they run on the first CUDA GPU.

    Args:
        device: The number of another CUDA GPU.
        simulated: Run them on this config in the simulator instead.
        measurements: Run nothing, and read the file that `save_measurements` wrote.
        power: Measure the `power` section too, through NVML. That takes a few minutes more.
        base: The config for what cannot be measured. By default, the preset nearest to the GPU.
        name: The new config's name. By default, the GPU's.
        progress: Show a progress bar.
    """
    if sum(each is not None for each in (device, simulated, measurements)) > 1:
        raise InputError(
            "A device, a simulated GPU and saved measurements are alternatives. Give one of them."
        )
    if power and (simulated is not None or measurements is not None):
        raise InputError(
            "Measuring power needs a real GPU. Saved measurements bring their own, if they have it."
        )
    start = None if base is None else load_config(base)
    if measurements is not None:
        found = load_measurements(measurements)
    elif simulated is not None:
        found = measure(SimulatedGpu(load_config(simulated)), start, progress)
    else:
        # Power comes first, while the card is still cool and asleep.
        metering, failures = meter_gpu(device or 0, start, progress) if power else (None, {})
        with closing(Driver(device or 0)) as driver:
            found = measure(RealGpu(driver), start, progress)
        found = found.model_copy(update={"power": metering, "failures": found.failures | failures})
    return Tuning(found, start, name)


def measure(backend: Backend, base: Config | None, progress: bool) -> Measurements:
    compiler_file("cuda_nvrtc")  # Without a compiler, stop here and not at each microbenchmark.
    timings, failures = {}, {}
    probes = plan(backend.device, base or nearest_card(backend.device), backend.scale)
    for name, probe in tqdm(probes.items(), "measuring", leave=False, unit="test", disable=not progress):
        try:
            timings[name] = backend.time(probe)
        except InputError as error:  # An MMA shape that this chip lacks, say.
            failures[name] = shorten(str(error), 300)
    if not timings:
        raise InputError(f"No microbenchmark could run. The first: {next(iter(failures.values()))}")
    return Measurements(
        gpusim_version=gpusim.__version__, device=backend.device, timings=timings, failures=failures
    )
