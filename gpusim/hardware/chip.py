"""Builds the chip: creates every component and its store, and wires them together."""

from typing import final

import simpy

from gpusim.config.schema import Architecture
from gpusim.hardware.blocks import BlockTable
from gpusim.hardware.component import Component
from gpusim.hardware.crossbar import ReplyCrossbar, RequestCrossbar
from gpusim.hardware.dispatcher import Dispatcher
from gpusim.hardware.dram import DramChannel
from gpusim.hardware.fetch import FetchCache
from gpusim.hardware.hops import Hops
from gpusim.hardware.l1 import L1
from gpusim.hardware.l2 import L2Slice, L2Wiring
from gpusim.hardware.l2_contents import L2Contents
from gpusim.hardware.launch import Launch
from gpusim.hardware.lsu import Client, Lsu
from gpusim.hardware.policies import Policies
from gpusim.hardware.queue import NEVER, Agenda, Credits, Queue
from gpusim.hardware.sm import Sm
from gpusim.hardware.subcore import SubCore
from gpusim.hardware.tensor_core import TensorCore


@final
class Chip:
    def __init__(
        self,
        config: Architecture,
        policies: Policies,
        l2: L2Contents,
        launches: list[Launch],
        logged_sms: list[int],
        look_ahead: int = NEVER,
    ) -> None:
        self.config = config
        self.policies = policies
        self.launches = launches
        self.env = simpy.Environment()
        self.agenda = Agenda(self.env, look_ahead)
        self.hops = hops = Hops(config)
        self.components: list[Component] = []
        self.subcores: list[SubCore] = []
        self.request_slots: list[Credits] = []
        self.slices: list[L2Slice] = []

        requests = Queue(self.agenda, hops.into_crossbar)
        self._build_memory(requests, l2)

        # SMs are filled in order, so those beyond the number of blocks would never wake.
        blocks: int = sum([launch.program.kernel.header.block_count for launch in launches])
        carveout: int = max([launch.occupancy.carveout for launch in launches])
        retired = Queue(self.agenda, hops.into_dispatcher)
        sms = [
            self._build_sm(index, carveout, requests, retired, index in logged_sms)
            for index in range(min(blocks, config.sm.count))
        ]
        self.dispatcher = Dispatcher(retired, 3 * config.sm.subcores + 1, config, sms, carveout, hops.launch)
        for launch in launches:
            self.dispatcher.submit(launch)
        self._add(self.dispatcher)

    def _build_memory(self, requests: Queue, l2: L2Contents) -> None:
        config, hops = self.config, self.hops
        replies = Queue(self.agenda, hops.into_crossbar)
        slices = [Queue(self.agenda, hops.into_slice) for _ in range(config.l2.slices)]
        channels = [Queue(self.agenda, hops.into_dram) for _ in range(config.dram.channels)]
        wiring = L2Wiring(l2.addresses, slices, channels, replies, hops.l2, hops.fabric)
        self._add(
            RequestCrossbar(requests, config, l2.addresses, slices, self.request_slots, hops.out_of_crossbar)
        )
        self._add(ReplyCrossbar(replies, 3 * config.sm.subcores, config, hops.out_of_crossbar))
        for index, inbox in enumerate(slices):
            self.slices.append(L2Slice(inbox, index, config, l2.caches[index], wiring))
            self._add(self.slices[index])
        for index, inbox in enumerate(channels):
            model = self.policies.dram(config)
            model.next_refresh = model.refresh_interval * (index / len(channels) - 1)
            self._add(
                DramChannel(inbox, 1 + len(slices) + index, config, model, l2.addresses, hops.out_of_dram)
            )

    def _build_sm(self, index: int, carveout: int, crossbar: Queue, dispatcher: Queue, logs: bool) -> Queue:
        config, hops = self.config, self.hops
        inbox = Queue(self.agenda, hops.into_sm)
        clients: list[Client] = []
        for number in range(config.sm.subcores):
            results = Queue(self.agenda, hops.into_subcore)
            mmas = Queue(self.agenda, 1)
            subcore = SubCore(results, number, config, self.policies.scheduler(), inbox, mmas)
            self.subcores.append(subcore)
            self._add(subcore)
            self._add(TensorCore(mmas, 1, results))
            clients.append(Client(results, config.mio.return_bytes))
        blocks = BlockTable(
            config, hops.into_sm, index, [client.inbox for client in clients], dispatcher, logs
        )
        l1 = L1(config, index, carveout, self.policies.l1_replacement(), inbox, crossbar)
        self.request_slots.append(l1.slots)
        lsu = Lsu(config, hops.into_sm, l1, blocks, clients, 0)
        self._add(Sm(inbox, 0, blocks, lsu, FetchCache(config, hops.into_sm)))
        return inbox

    def dismantle(self) -> None:
        """Let go of the processes, so that the chip is freed at once and not by the garbage collector."""
        for component in self.components:
            component.inbox.close()

    def _add(self, component: Component) -> None:
        self.components.append(component)
        self.env.process(component.run())
