"""Reads and emulates a run's kernels in order, ahead of the chip if there is a core for that.

Each kernel gives a stream of items, which are the same in one process as in two: findings whenever there are
new ones, what fast mode has prepared, the blocks if all are to be simulated, and an end.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from gpusim.config import Config
from gpusim.plugins.registry import users_plugins
from gpusim.run.detailed import Options
from gpusim.run.parallel.ahead import Ahead
from gpusim.run.plan import Batch
from gpusim.run.snapshot import Findings, Snapshot
from gpusim.run.twins import distinct
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

if TYPE_CHECKING:
    from gpusim.run.fast.prepared import Prepared
    from gpusim.run.fast.scout import Scout

_END: Final = "end"


def read_in_order(
    batches: Sequence[Batch], config: Config, options: Options, jobs: int | None
) -> Generator[tuple[Batch, "Prepared | None"], None, None]:
    """Each batch is to be run before the next is asked for."""
    # The chip decides in what order overlapping kernels are read, and what a kernel reads from the clock.
    if any(len(batch.kernels) > 1 or batch.kernels[0][1].clock for batch in batches):
        yield from ((batch, None) for batch in batches)
        return
    simulated = {id(batch): batch for batch in distinct(batches)}
    last, previous = next(reversed(simulated.values()), None), 0
    with Ahead(jobs) as ahead:
        if options.fast_budget:
            from gpusim.run.fast.prepared import prepare  # Here, as they load NumPy.
            from gpusim.run.fast.scout import Scout

            def catch_up(number: int, kernel: Kernel) -> None:
                scout.hear_of_detail(number)
                prepare(kernel, config, options)

            scout = Scout(config)
            items = ahead.follow(_samples(batches, simulated, config, options, ahead, scout))
        else:
            items = ahead.follow(_blocks_of([*simulated.values()]), are_blocks=True)
        for batch in batches:
            if id(batch) not in simulated:
                yield batch, None
                continue
            ((number, kernel),), prepared = batch.kernels, None
            relayed = _Relayed(kernel, items)
            if options.fast_budget:
                relayed.catch_up = partial(catch_up, number, kernel) if ahead.is_forked else None
                prepared = next(relayed.items)
                cores = _cores_for(batch is last or scout.was_in_full(previous), config, ahead)
                prepared = prepared._replace(early=partial(next, relayed.items), cores=cores)
                previous = number
            yield replace(batch, kernels=[(number, relayed)]), prepared
            for _ in relayed.items:
                pass


def _cores_for(is_awaited: bool, config: Config, ahead: Ahead) -> int:
    """A slice has them all if little else is left to do: at the end, or once the chip has fallen behind."""
    return ahead.cores if ahead.is_forked and is_awaited and not users_plugins(config) else 1


class _Relayed(Snapshot):
    def __init__(self, kernel: Kernel, items: Iterator[Any]) -> None:
        super().__init__(kernel)
        self._kernel, self.checked = kernel, kernel.checked
        self.items = self._own(items)
        self.catch_up: Callable[[], object] | None = None  # Repeats here what the fork has read of it.

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        assert numbers is None
        return self.items

    def out_of_turn(self) -> Kernel:
        if self.catch_up:
            self.catch_up()
        return self._kernel.out_of_turn()

    def _own(self, items: Iterator[Any]) -> Iterator[Any]:
        while not isinstance(item := next(items), str):
            if isinstance(item, Findings):
                self.learn(item)
            else:
                yield item


def _blocks_of(batches: Sequence[Batch]) -> Generator[object, None, None]:
    for batch in batches:
        yield from _blocks(batch.kernels[0][1])
        yield _END


def _blocks(kernel: Kernel) -> Iterator[object]:
    yield (sent := Findings.of(kernel))
    for block in kernel.blocks():
        if not sent.hold_for(kernel):
            yield (sent := Findings.of(kernel, sent.known + len(sent.instructions)))
        yield block
    yield Findings.of(kernel, sent.known + len(sent.instructions))


def _samples(
    batches: Sequence[Batch],
    simulated: dict[int, Batch],
    config: Config,
    options: Options,
    ahead: Ahead,
    scout: "Scout",
) -> Generator[object, None, None]:
    from gpusim.run.fast.prepared import prepare

    def items_of(batch: Batch) -> Iterator[object]:
        ((number, kernel),) = batch.kernels
        prepared = prepare(kernel, config, options)._replace(cores=_cores_for(batch is last, config, ahead))
        guess = scout.guess(batch, prepared, ahead.cores) if ahead.is_forked else None
        yield prepared._replace(guess=guess)
        if guess is not None:
            yield scout.start(prepared, guess)
        if prepared.needs_all_blocks:
            yield from _blocks(kernel)
        yield Findings.of(kernel, len(kernel.instructions))
        yield _END
        if ahead.is_forked and batch is not last:
            scout.follow(number, prepared)

    last = next(reversed(simulated.values()), None)
    for batch in batches:
        if id(batch) in simulated:
            yield from items_of(batch)
        else:
            scout.pass_over(batch)
