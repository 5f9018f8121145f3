"""The messages in a store, in the order of their arrival."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.message import NEVER, Message

_KEPT: Final = 16  # Places that are left empty at the front, before the messages move up.
_MOST_OVERTAKEN: Final = 256  # By one message, before the later ones go on pages.
_PAGE_CYCLES: Final = 4
_PAGES: Final = 1024

_GONE: Final = Message()


@final
@mypyc_attr(acyclic=True)
class Calendar:
    """A sorted list. Behind a busy port tens of thousands wait, and then all but the soonest go on pages."""

    def __init__(self) -> None:
        self.first_due: i64 = NEVER
        self.sorted: Final[list[Message]] = []  # From `start` to `end`. Resizing it for each would be slow.
        self.start: i64 = 0
        self.end: i64 = 0
        self.last_order: i64 = 0
        self.overtaken: i64 = 0  # How many messages the last one that came out of order went before.
        self.paged_from: i64 = NEVER  # A cycle.
        self.paged: i64 = 0
        self.pages = vec[vec[Message]]()  # A ring. Each has the messages of a few cycles, as they were sent.

    def add(self, message: Message, is_newest: bool) -> None:
        if message.due >= self.paged_from:
            self._file(message)
            return
        self._sort_in(message, is_newest)
        self.first_due = min(self.first_due, message.due)
        if self.overtaken > _MOST_OVERTAKEN:
            self._page_out()

    def take(self) -> Message:
        messages = self.sorted
        message = messages[self.start]
        messages[self.start] = _GONE
        self.start += 1
        if self.start == self.end:
            self._go_on()
            return message
        if self.start > _KEPT and 2 * self.start > self.end:
            del messages[: self.start]
            self.start, self.end = 0, self.end - self.start
        self.first_due = messages[self.start].due
        return message

    def clear(self) -> None:
        self.sorted.clear()
        self.pages, self.paged = vec[vec[Message]](), 0
        self._go_on()

    def _go_on(self) -> None:
        """The sorted ones are gone."""
        self.start, self.end, self.first_due = 0, 0, NEVER
        if len(self.sorted) > 2 * _KEPT:
            del self.sorted[_KEPT:]
        if self.paged == 0:
            self.paged_from = NEVER
        while self.paged and self.end == 0:
            self._turn_page()

    def _sort_in(self, message: Message, is_newest: bool) -> None:
        messages = self.sorted
        is_last = self.end == 0 or self.last_order <= message.order
        place = self.end if is_last else self._place_after(message.order)
        while not is_newest and place > self.start and _follows(messages[place - 1], message):
            place -= 1
        if is_last:
            self.last_order = message.order
        if place == self.end < len(messages):
            messages[place] = message
        else:
            messages.insert(place, message)
            if len(messages) > self.end + 1:
                messages.pop()
        self.end += 1

    def _place_after(self, order: i64) -> i64:
        """A sender's messages mostly follow one another, so the search widens from the last one's place."""
        messages, start, end = self.sorted, self.start, self.end
        low = high = max(start, end - self.overtaken)
        step: i64 = 1
        while low > start and messages[low - 1].order > order:
            high, low, step = low - 1, max(start, low - step), 2 * step
        while high < end and messages[high].order <= order:
            low, high, step = high + 1, min(end, high + step), 2 * step
        while low < high:
            middle = (low + high) >> 1
            if messages[middle].order <= order:
                low = middle + 1
            else:
                high = middle
        self.overtaken = end - low
        return low

    def _file(self, message: Message) -> None:
        page = message.due // _PAGE_CYCLES % _PAGES
        self.pages[page] = append(self.pages[page], message)
        self.paged += 1

    def _page_out(self) -> None:
        """All but those of the first page."""
        self.overtaken = 0
        if len(self.pages) == 0:
            self.pages = vec[vec[Message]]([vec[Message]()] * _PAGES)
        self.paged_from = min(self.paged_from, (self.first_due // _PAGE_CYCLES + 1) * _PAGE_CYCLES)
        while self.sorted[self.end - 1].due >= self.paged_from:
            self.end -= 1
            self._file(self.sorted[self.end])
            self.sorted[self.end] = _GONE
        self.last_order = self.sorted[self.end - 1].order

    def _turn_page(self) -> None:
        page = self.paged_from // _PAGE_CYCLES % _PAGES
        messages, self.pages[page] = self.pages[page], vec[Message]()
        self.paged -= len(messages)
        self.paged_from += _PAGE_CYCLES
        for message in messages:  # By itself, so that the host's cache fetches them side by side.
            if message.due < self.paged_from:
                self.first_due = min(self.first_due, message.due)
        for message in messages:
            if message.due < self.paged_from:
                self._sort_in(message, False)
            else:  # It is for a later round.
                self._file(message)


def _follows(later: Message, message: Message) -> bool:
    return later.order == message.order and later.serial > message.serial
