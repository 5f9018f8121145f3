"""One simulation from the command line, for `run` and the commands that take its options."""

import itertools
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from gpusim.cli.console import INTERRUPTED, tell, tell_if_interpreted
from gpusim.cli.options import (
    ConfigOption,
    KernelsOption,
    Mode,
    ModeOption,
    SetOption,
    SustainedOption,
    UnknownOpcodes,
    UnknownOpcodesOption,
    choose_config,
    file_option,
)
from gpusim.cli.plugin_files import PluginsOption
from gpusim.cli.programs import programs_output
from gpusim.cli.reporting import Outputs
from gpusim.errors import GpusimError, InputError

if TYPE_CHECKING:
    from gpusim.results.result import Result
    from gpusim.workloads.base import Workload


@dataclass(frozen=True)
class RunOptions:
    config: ConfigOption = None
    changes: SetOption = None
    kernels: KernelsOption = None
    mode: ModeOption = Mode.DETAILED
    sustained: SustainedOption = False
    unknown_opcodes: UnknownOpcodesOption = UnknownOpcodes.ERROR
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", min=1, metavar="N", help="The most cores to use. The default is all."),
    ] = None
    resume: Annotated[Path | None, file_option("--resume", "Go on with an interrupted run's result.")] = None
    timeline_sms: Annotated[
        str, typer.Option("--timeline-sms", metavar="0,1", help="The SMs whose warps --timeline shows.")
    ] = "0"
    plugins: PluginsOption = None


def run_workload(workload: "Workload", options: RunOptions, outputs: Outputs) -> "Result":
    """Simulate, for the caller to pass to `outputs.deliver`. Ctrl-C delivers what finished, and exits."""
    from gpusim.results.result import load_result
    from gpusim.run.simulate import Interrupted, simulate

    earlier = load_result(options.resume) if options.resume else None
    if earlier and options.config is None and not options.changes:
        config = earlier.config
    else:
        config = choose_config(options.config, options.changes, workload.binary_version)
    timeline = _sm_numbers(options.timeline_sms) if outputs.timeline else None
    tell_if_interpreted()
    try:
        with programs_output(outputs.is_for_machines):
            return simulate(
                workload,
                config,
                kernels=options.kernels,
                mode=options.mode.value,
                timeline=timeline,
                unknown_opcodes=options.unknown_opcodes.value,
                sustained=options.sustained,
                resume=earlier,
                jobs=options.jobs,
                progress=sys.stderr.isatty(),
            )
    except Interrupted as interruption:
        _keep_finished_kernels(interruption.result, outputs)
    except GpusimError as error:
        if error.result is not None and error.result.records:
            outputs.deliver(error.result, workload.figures(error.result))
        raise


def _sm_numbers(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,9}(, *[0-9]{1,9})*", text):
        raise InputError(f"--timeline-sms {text}: give SM numbers with commas between them, as in 0,1.")
    return [int(part) for part in text.split(",")]


def _keep_finished_kernels(result: "Result", outputs: Outputs) -> NoReturn:
    if result.records:
        names = (Path(f"gpusim-interrupted-{number}.json.gz") for number in itertools.count(1))
        save = outputs.save or next(name for name in names if not name.exists())
        replace(outputs, save=save).deliver(result)
        tell(f"Saved the finished kernels. To go on, run the same command with --resume {save}")
    else:
        tell("Interrupted before any kernel finished.")
    raise typer.Exit(INTERRUPTED)
