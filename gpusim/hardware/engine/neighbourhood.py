"""Units that are near each other, and far from the rest: those of one SM."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit


@final
class Neighbourhood(Unit):
    """Lets them take several turns at a stretch, while their state is in the host's cache.

    Its own store gets no messages. Its window is the shortest way to any of theirs from outside.
    """

    def __init__(self, inbox: Store) -> None:
        super().__init__(inbox)
        self.stores = vec[Store]()

    def add(self, store: Store) -> Store:
        store.neighbourhood = self.inbox
        self.stores = append(self.stores, store)
        return store

    def way_in(self, store: Store, latency: i64) -> Wire:
        """From outside."""
        self.inbox.narrow(latency)
        return Wire(store, latency)

    def run(self) -> Process:
        soonest = self._soonest()
        while True:
            yield self.inbox.batch(soonest)
            soonest = self._take_turns()

    def _take_turns(self) -> i64:
        """Returns when the next one is due, at the horizon or beyond."""
        inbox = self.inbox
        inbox.horizon -= inbox.horizon % inbox.beat  # What is left of a beat would take a turn of its own.
        while (now := self._soonest()) < inbox.horizon:
            for store in self.stores:
                if store.wake_at == now:
                    store.ring(now, inbox.horizon)
        return now

    def _soonest(self) -> i64:
        soonest = NEVER
        for store in self.stores:
            soonest = min(soonest, store.wake_at)
        return soonest
