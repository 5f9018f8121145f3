"""Streams whose launches have an overhead of 30, before a stand-in dispatcher that runs each for 100."""

from rig import Rig

from gpusim.hardware.engine.store import Store
from gpusim.hardware.frontend.stream import Stream


def test_a_stream_runs_in_order_and_another_waits_for_its_event():
    rig = Rig({"launch.overhead": 30})

    def run_it(launch):
        launch.hold()
        launch.lasts_until(rig.env.now + 100)
        launch.release(launch.end)

    dispatcher = rig.neighbour(react=run_it)
    first, second = (Stream(rig.env, dispatcher.wire.store, Store(rig.plain)) for _ in range(2))
    a, b, c, d = (rig.launch([[["NOP"]]], number) for number in range(4))
    event = rig.env.event()
    for command in (first.launch(a), first.launch(b), first.record(event)):
        first.commands.put(command)
    for command in (second.launch(c), second.wait(event), second.launch(d)):
        second.commands.put(command)
    rig.run(first, second)
    assert [each.start for each in (a, b, c, d)] == [0, 130, 0, 260]
    assert event.value == 230
