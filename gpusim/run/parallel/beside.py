"""Shares a few tasks between this process and forks of it."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from gpusim.run.parallel.fork import Fork, Send

Answer = TypeVar("Answer")


def side_by_side(tasks: Sequence[Callable[[], Answer]], sizes: Sequence[int], cores: int) -> list[Answer]:
    """Each one's answer. What a fork fails to do is done here, so an error is raised as on one core."""
    shares: list[list[int]] = [[] for _ in range(min(cores, len(tasks)))]
    for index in sorted(range(len(tasks)), key=sizes.__getitem__, reverse=True):
        min(shares, key=lambda share: sum(sizes[each] for each in share)).append(index)

    def work(share: list[int], send: Send) -> None:
        send(pickle.dumps({index: tasks[index]() for index in share}, pickle.HIGHEST_PROTOCOL))

    with ExitStack() as stack:
        forks = []
        with suppress(OSError):
            for share in shares[1:]:
                fork = Fork(partial(work, share))
                stack.callback(fork.stop)
                fork.start()
                forks.append(fork)
        answers = {index: tasks[index]() for index in shares[0]}
        for fork in forks:
            answers |= pickle.loads(message) if (message := fork.receive()) else {}
    return [answers[index] if index in answers else task() for index, task in enumerate(tasks)]
