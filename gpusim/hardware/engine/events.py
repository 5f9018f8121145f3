"""SimPy's own events, made without the chains of constructors that are most of their cost."""

from collections.abc import Callable
from heapq import heappush
from typing import Any, Final

from simpy.events import PENDING, Event
from simpy.resources.store import StoreGet, StorePut

_NEW: Final[Any] = object.__new__


def waiting_get(store: Any) -> Any:
    event = _NEW(StoreGet)
    event.env, event.resource, event.callbacks, event._value = store._env, store, [], PENDING
    store.get_queue.append(event)
    return event


def finished_put(store: Any) -> Any:
    """A process that yields it goes on at once, as no store here is ever full."""
    event = _NEW(StorePut)
    event.env, event.resource, event.callbacks, event._value, event._ok = store._env, store, None, None, True
    return event


def schedule(env: Any, cycle: int, priority: int, callback: Callable[[Any], None], value: object) -> None:
    """A timeout that ends at that cycle exactly, even where `env.now` has become a float."""
    event = _NEW(Event)
    event.env, event.callbacks, event._value, event._ok = env, [callback], value, True
    heappush(env._queue, (cycle, priority, next(env._eid), event))


def fire(event: Any, value: object) -> None:
    """Resume whatever waits for the event, now."""
    callbacks = event.callbacks
    event.callbacks, event._value, event._ok = None, value, True
    for callback in callbacks:
        callback(event)
