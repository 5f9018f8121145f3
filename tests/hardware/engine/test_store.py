import random

import simpy
from rig import Rig

from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.port import Port
from gpusim.hardware.engine.store import Store, Wire


def test_put_and_get_are_those_of_a_simpy_store():
    rig = Rig()
    reader, first, second = rig.neighbour(), Message(), Message()
    rig.put(first, 5, reader.wire.store)
    rig.put(second, 5, reader.wire.store)
    rig.run()
    assert isinstance(reader.wire.store, simpy.Store)
    assert (reader.cycles, reader.messages) == ([5, 5], [first, second])


def test_messages_come_out_by_arrival_then_by_sender_then_as_they_were_sent():
    rig = Rig()
    reader = rig.neighbour(latency=10)
    late, second, third, first = messages = [Message() for _ in range(4)]
    for message, cycle, sender in zip(messages, (7, 0, 0, 0), (0, 2, 2, 1), strict=True):
        reader.wire.send(message, cycle, sender)
    rig.run()
    assert (reader.cycles, reader.messages) == ([10, 10, 10, 17], [first, second, third, late])


def test_messages_sent_in_any_order_come_out_sorted():
    rig, draw = Rig(), random.Random(1).randrange
    reader = rig.neighbour(latency=10)
    sent = [(draw(40), draw(3), serial, Message()) for serial in range(500)]
    for cycle, sender, _, message in sent:
        reader.wire.send(message, cycle, sender)
    rig.run()
    assert reader.messages == [message for *_, message in sorted(sent)]


def test_a_unit_works_through_its_shortest_wires_latency_at_once():
    rig = Rig()
    seen = []

    class Inbox:
        """The process of a unit, written out."""

        def run(self):
            while store.calendar.first_due != NEVER:
                yield store.batch(1000)
                seen.append((rig.env.now, [message.due for message in iter(store.take, None)]))

    store = Store(rig.agenda)
    Wire(store, 50)
    for cycle in (0, 19, 20):
        Wire(store, 20).send(Message(), cycle, 0)
    rig.run(Inbox())
    assert seen == [(20, [20, 39]), (40, [40])]


def test_a_ports_get_can_be_given_up():
    env, got = simpy.Environment(), []
    port = Port(env, lambda item: True)

    def impatient():
        with port.get() as request:
            got.append(list((yield request | env.timeout(3, "nothing")).values()))
        yield port.put("kept")
        got.append((yield port.get()))

    env.process(impatient())
    env.run()
    assert got == [["nothing"], "kept"]
