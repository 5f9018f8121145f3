"""`simulate`: a workload and a configuration in, a result out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, cast

from gpusim.config import Config, ConfigSource, load_config
from gpusim.config.derived import rounding_notes
from gpusim.config.loading import nearest_preset
from gpusim.config.validation import check_choice, suggest
from gpusim.emulator.toolchain import FIRST_BLACKWELL
from gpusim.errors import GpusimError, InputError, Stopped
from gpusim.hardware.engine.log import PROBES
from gpusim.hardware.program.occupancy import occupancy
from gpusim.plugins.registry import Plugins
from gpusim.results.figures import end_cycle
from gpusim.results.records import KernelRecord
from gpusim.results.result import Result
from gpusim.run.batches import Runner, run_in_order, run_in_parallel
from gpusim.run.detailed import FAST_BUDGET, Options
from gpusim.run.energy import energy_notes
from gpusim.run.partitions import partitions
from gpusim.run.plan import plan_batches
from gpusim.run.progress import Progress
from gpusim.run.record import counter_catalogue, placed, with_all_counters
from gpusim.run.selection import Selection, select_kernels
from gpusim.run.sustained import check_sustained, run_sustained
from gpusim.run.unknown import UnknownOpcodeError, list_unknown
from gpusim.trace.kernel import Kernel
from gpusim.workloads.resolve import WorkloadSource, load_workload

if TYPE_CHECKING:
    from gpusim.run.program import Program


class Interrupted(Stopped):
    """Ctrl-C stopped a run. `result` holds the kernels that had finished."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"The run was stopped. Kernels that had finished: {len(result.records)}.")
        self.result = result


def simulate(
    workload: WorkloadSource,
    config: ConfigSource | None = None,
    *,
    kernels: Selection = None,
    mode: str = "detailed",
    timeline: Iterable[int] | None = None,
    record: str | Iterable[str] = (),
    unknown_opcodes: str = "error",
    sustained: bool = False,
    resume: Result | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Simulate a workload on a GPU.

    Args:
        workload: A path, the name of a bundled example, or a Workload.
        config: A preset's name, a path or a Config. By default, the preset nearest to the workload's code.
        kernels: Which to run: numbers from 1 in list order ("1,4-7"), parts of names, or a list of those.
        mode: "detailed", or "fast" for an estimate from a sample of the blocks.
        timeline: Record when each block ran, and what the warps of these SMs did.
        record: The probes whose events to keep, for `Result.events`: "issue", "l1", "l2", "dram", "blocks".
        unknown_opcodes: "error", or "run" to time them as integer instructions and count them.
        sustained: Give the steady state of the workload repeated back to back: warm caches, queued launches,
            and the clock that the power limit allows.
        resume: The partial result of an interrupted run, whose kernels are not run again.
        jobs: The most cores to use. By default a long run uses all that help. The result is the same.
        progress: Show a progress bar on long runs. The default is to do so in a notebook.
    """
    check_choice("mode", mode, ("detailed", "fast"))
    check_choice("unknown_opcodes", unknown_opcodes, ("error", "run"))
    source = load_workload(workload)
    gpu = nearest_preset(source.binary_version) if config is None else load_config(config)
    Plugins(gpu)  # Refuses an unknown name or parameter, before anything is built.
    check_sustained(sustained, gpu, resume is not None)
    _check_jobs(jobs)
    side_by_side = jobs is not None and jobs > 1 and gpu.l2.between_kernels == "cold"
    logged_sms, probes = _logged_sms(timeline, gpu, mode), checked_probes(record, mode)

    options = Options(
        timeline=logged_sms,
        run_unknown=unknown_opcodes == "run",
        fast_budget=FAST_BUDGET if mode == "fast" else 0,
        probes=probes,
    )
    if source.is_program and not side_by_side and not sustained:
        bar = Progress([], progress, may_advise=mode == "detailed")
        return _simulate_program(cast("Program", source), gpu, options, bar, kernels, resume)

    trace = source.trace(gpu)
    options = replace(options, partitions=partitions(trace.kernels, gpu))
    chosen = select_kernels(trace.kernels, kernels)
    selected = [kernel for number, kernel in enumerate(trace.kernels, 1) if number in chosen]
    for kernel in selected:
        occupancy(kernel, gpu)  # Refuses a block that cannot fit, before anything runs.
    records = [] if resume is None else _resumed(resume, trace.fingerprint(), gpu, mode)
    to_run = chosen - {each.number for each in records}
    notes = [
        *trace.notes,
        *rounding_notes(gpu),
        *_generation_notes(selected, gpu),
        *_skip_notes(to_run, gpu),
        *energy_notes(gpu),
    ]
    batches = plan_batches(trace, to_run, gpu)

    def result(complete: bool) -> Result:
        return Result(
            config=gpu,
            workload=source.name,
            records=with_all_counters(records),
            counters=counter_catalogue(records),
            mode=mode,
            sustained=sustained,
            notes=notes,
            complete=complete,
            # Reading every file again is only worth it for a run that may be resumed.
            fingerprint="" if complete else trace.fingerprint(),
        )

    bar = Progress(batches, progress, may_advise=mode == "detailed")
    if sustained:
        runs = run_sustained(batches, gpu, options, bar, notes)
    elif jobs and side_by_side and len(batches) > 1:
        runs = run_in_parallel(batches, gpu, options, jobs)
    else:
        runs = run_in_order(batches, gpu, options, bar, jobs)
    start = end_cycle(records)
    try:
        for batch, finished in zip(batches, runs, strict=True):
            records += placed(finished, batch.kernels, start)
            start = end_cycle(records[-len(finished) :])
            bar.finished(batch)
    except UnknownOpcodeError:
        raise list_unknown(selected) from None
    except KeyboardInterrupt:
        raise Interrupted(result(complete=False)) from None
    finally:
        runs.close()
        bar.close()
    return result(complete=True)


def _simulate_program(
    program: "Program",
    gpu: Config,
    options: Options,
    bar: Progress,
    kernels: Selection,
    resume: Result | None,
) -> Result:
    from gpusim.run.live import LiveChip  # Here, as it loads the emulator.

    mode = "fast" if options.fast_budget else "detailed"
    earlier = [] if resume is None else _resumed(resume, program.fingerprint(), gpu, mode)

    def result(complete: bool) -> Result:
        selected = [each for number, each in enumerate(chip.trace.kernels, 1) if number in chip.chosen]
        notes = [*program.outcome.caveats(), *rounding_notes(gpu), *_generation_notes(selected, gpu)]
        if chip.was_asked and len(chip.records) < len(chip.trace.kernels):
            notes.append("The times that the program saw leave out the kernels that were not chosen.")
        return Result(
            config=gpu,
            workload=program.name,
            records=with_all_counters(chip.records),
            counters=counter_catalogue(chip.records),
            mode=mode,
            notes=[*notes, *_skip_notes(chip.chosen, gpu), *energy_notes(gpu)],
            complete=complete,
            fingerprint="" if complete else program.fingerprint(),
        )

    with Runner(gpu, options, bar) as runner:
        chip = LiveChip(program.name, gpu, runner, bar, kernels, earlier)
        try:
            program.run(gpu, chip)
            select_kernels(chip.trace.kernels, chip.parts)  # Refuses a choice that has picked nothing.
        except UnknownOpcodeError:
            raise list_unknown(chip.trace.kernels[-1:]) from None
        except KeyboardInterrupt:
            raise Interrupted(result(complete=False)) from None
        except GpusimError as error:
            error.result = result(complete=False)
            raise
    return result(complete=True)


def _check_jobs(jobs: object) -> None:
    if jobs is not None and not (isinstance(jobs, Integral) and int(jobs) > 0):
        raise InputError(f"jobs is {jobs!r}. Use a whole number, 1 or more.")


def _logged_sms(timeline: Iterable[int] | None, config: Config, mode: str) -> tuple[int, ...] | None:
    if timeline is None:
        return None
    if mode == "fast":
        raise InputError("A timeline needs every block, so it needs the detailed mode.")
    if not isinstance(timeline, Iterable):
        raise InputError(f"timeline is {timeline!r}. Give a list of SMs, such as [0], or [] for blocks only.")
    sms = tuple(timeline)
    for sm in sms:
        if not isinstance(sm, Integral) or not 0 <= sm < config.sm.count:
            raise InputError(f"{config.name} has no SM {sm!r}: they are numbered 0 to {config.sm.count - 1}.")
    return tuple(map(int, sms))


def checked_probes(record: str | Iterable[str] | None, mode: str) -> tuple[str, ...]:
    if not isinstance(record, Iterable | None):
        raise InputError(f"record is {record!r}. Give a list of probes, such as ['l2'].")
    names = tuple(dict.fromkeys([record] if isinstance(record, str) else map(str, record or ())))
    for name in names:
        if name not in PROBES:
            raise InputError(f"There is no probe {name!r}. {suggest(name, sorted(PROBES), 'probes')}")
    if names and mode == "fast":
        raise InputError("Recording needs every block, so it needs the detailed mode.")
    return names


def _resumed(earlier: Result, fingerprint: str, config: Config, mode: str) -> list[KernelRecord]:
    if not isinstance(earlier, Result):
        raise InputError("resume takes a Result. Open a saved one with gpusim.load_result(path).")
    if earlier.complete:
        raise InputError("The run to resume had finished, so nothing is left to do.")
    for what, same in (
        ("workload", earlier.fingerprint == fingerprint),
        ("config", earlier.config == config),
        ("mode", earlier.mode == mode),
    ):
        if not same:
            raise InputError(f"The run to resume had another {what}. Give the same one, or start afresh.")
    return list(earlier.records)


def _generation_notes(kernels: Iterable[Kernel], config: Config) -> Iterator[str]:
    versions = {kernel.header.binary_version for kernel in kernels} - {0, config.compute_capability}
    if versions:
        compiled = ", ".join(f"sm_{version}" for version in sorted(versions))
        yield (
            f"Code for {compiled} runs on {config.name} (sm_{config.compute_capability}): each instruction "
            "takes this GPU's pipe and timing for its kind."
        )
    if config.compute_capability >= FIRST_BLACKWELL:
        yield "Blackwell's timing rests on published measurements, and is not checked on our own silicon."


def _skip_notes(to_run: set[int], config: Config) -> Iterator[str]:
    if config.l2.between_kernels == "warm" and to_run and len(to_run) < max(to_run):
        yield "Kernels that were skipped, or that ran before an interruption, did not warm the L2."
