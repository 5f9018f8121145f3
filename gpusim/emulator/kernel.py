"""A launch whose blocks are emulated when they are asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from gpusim.emulator.batch import Batch, unattended
from gpusim.trace.block import Block, WarpTrace
from gpusim.trace.kernel import Kernel


def _next_of(finished: Iterator[list[Block]]) -> list[Block]:
    with unattended():  # Until the batch is gone, so that the collector never has to walk its record.
        return next(finished, [])


class LazyKernel(Kernel):
    @property
    @abstractmethod
    def blocks_wait(self) -> bool:
        """For each other, so that a sample costs as much as all before it."""

    @property
    def must_finish(self) -> bool:
        """Whether such a sample goes on to the end of the launch."""
        return False

    @abstractmethod
    def batches(self, numbers: Sequence[int] | None) -> Iterator[Batch]:
        """Emulate the launch, or only those of its blocks."""

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        if numbers is not None and len(numbers) < self.header.block_count:
            return self._sample(numbers) if self.blocks_wait else self._emulate(numbers)
        return self._emulate(None)

    def _emulate(self, numbers: Sequence[int] | None) -> Iterator[Block]:
        # The last block is held back until the launch has ended, since a reader need not ask for more.
        held: list[Block] = []
        wanted, finished = set(numbers or ()), map(Batch.blocks, self.batches(numbers))
        while blocks := _next_of(finished):
            # Some may only share a cluster with a block that is wanted.
            held += blocks if numbers is None else [each for each in blocks if each.number in wanted]
            yield from held[:-1]
            del held[:-1]
        yield from held

    def _sample(self, numbers: Sequence[int]) -> Iterator[Block]:
        note = "Its blocks wait for each other. A sample of them leaves those waits out."
        self.notes += [note] * (note not in self.notes)
        wanted = set(numbers)
        for block in self._emulate(None) if wanted else ():
            if block.number in wanted:
                wanted.remove(block.number)
                yield Block(
                    block.number,
                    [
                        WarpTrace(each.steps, each.bases, each.lanes, None, each.asyncs)
                        for each in block.warps
                    ],
                )
                if not wanted and not self.must_finish:
                    return
