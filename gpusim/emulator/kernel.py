"""A launch whose blocks are emulated when they are asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain

from gpusim.emulator.batch import Batch
from gpusim.trace.block import Block, WarpTrace
from gpusim.trace.kernel import Kernel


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
        held, wanted = None, set(numbers or ())
        for block in chain.from_iterable(map(Batch.blocks, self.batches(numbers))):
            if numbers is None or block.number in wanted:  # Some only share a cluster with one that is.
                if held is not None:
                    yield held
                held = block
        if held is not None:
            yield held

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
