"""Two units that pass a message to and fro in 10 cycles, and are 30 away from the rest."""

from rig import Rig

from gpusim.hardware.engine.message import Message
from gpusim.hardware.engine.neighbourhood import Neighbourhood
from gpusim.hardware.engine.process import EndlessProcess
from gpusim.hardware.engine.store import Store, Wire


def test_neighbours_take_turns_until_a_message_from_outside_could_come():
    rig, seen = Rig(), []
    near = Neighbourhood(Store(rig.agenda))
    near.inbox.narrow(30)
    wires = [Wire(near.add(Store(rig.agenda)), 10) for _ in range(2)]

    def run(inbox, other):
        while True:
            yield inbox.batch()
            for message in iter(inbox.take, None):
                seen.append((rig.env.now, message.due))
                if message.due < 80:
                    other.send(message, message.due, 0)

    for process in (near.run(), run(wires[0].store, wires[1]), run(wires[1].store, wires[0])):
        EndlessProcess(rig.env, process)
    wires[0].deliver_at(Message(), 30, 0)
    rig.env.run()
    assert seen == [(30, 30), (30, 40), (30, 50), (60, 60), (60, 70), (60, 80)]
