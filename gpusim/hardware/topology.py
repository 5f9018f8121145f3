"""The one place that builds the chip: it makes every unit and its store, and wires them together."""

from typing import Final, final

from gpusim.config.schema import Architecture
from gpusim.hardware.core.pipes import describe_ports
from gpusim.hardware.core.small_cache import SmallCache, rank_at_gpc
from gpusim.hardware.core.subcore import SubCore, SubCoreWires
from gpusim.hardware.core.tensor_core import TensorCore
from gpusim.hardware.engine.environment import Environment
from gpusim.hardware.engine.neighbourhood import Neighbourhood
from gpusim.hardware.engine.process import EndlessProcess
from gpusim.hardware.engine.series import Series
from gpusim.hardware.engine.store import PLAIN, UNITS, Agenda, Store, Wire
from gpusim.hardware.engine.unit import Unit
from gpusim.hardware.frontend.dispatcher import Dispatcher
from gpusim.hardware.frontend.stream import Stream
from gpusim.hardware.hops import Hop, Hops, first_leg
from gpusim.hardware.ledger import Ledger, tallies_for
from gpusim.hardware.memory.cluster_network import ClusterNetwork, Outlet
from gpusim.hardware.memory.crossbar import ReplyCrossbar, RequestCrossbar
from gpusim.hardware.memory.dram import DramChannel
from gpusim.hardware.memory.evictions import Evictions
from gpusim.hardware.memory.insertion import Insertion, Place
from gpusim.hardware.memory.l2 import L2Slice, L2Wires
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.hardware.program.mma import shortest_mma_latency
from gpusim.hardware.program.program import CONSTANT_LINE_BITS
from gpusim.hardware.program.timing import shortest_transit, transit
from gpusim.hardware.sm.adu import Adu
from gpusim.hardware.sm.blocks import BlockTable
from gpusim.hardware.sm.fetch import InstructionCache
from gpusim.hardware.sm.gpc_cache import GpcCaches, way_back, way_there
from gpusim.hardware.sm.l1 import L1, L1Plugins
from gpusim.hardware.sm.lsu import Lsu
from gpusim.hardware.sm.miss_queue import MissQueue
from gpusim.hardware.sm.sm import Sm
from gpusim.hardware.sm.tma import Tma, TmaWires
from gpusim.plugins.dram import DramModel
from gpusim.plugins.registry import Plugins

# Its multiples spread evenly, in an order that no stream of addresses follows.
_GOLDEN_RATIO: Final = 0.618034


@final
class Topology:
    def __init__(self, env: Environment, config: Architecture, plugins: Plugins, look_ahead: int) -> None:
        self.env = env
        self.config = config
        self.plugins = plugins
        self.shortest_transit = shortest_transit(config)
        self.shortest_mma = shortest_mma_latency(config) or 2 * self.shortest_transit
        self.shortest_result = min(self.shortest_transit, self.shortest_mma - 1)  # On its way to a sub-core.
        self.from_gpc = way_back(config, min(config.fetch.miss_latency, config.constant.miss_latency))
        self.agenda = Agenda(env, UNITS, look_ahead, beat=max(1, self.shortest_result))
        self.plain_agenda = Agenda(env, PLAIN)  # For the stores that plain SimPy processes read.
        self.hops = Hops(config)
        self.l2 = L2Contents(config, plugins)
        self.stores: list[Store] = []
        self.insertions: list[Insertion] = []
        self.subcores: list[SubCore] = []
        self.sms: dict[int, Sm] = {}
        self.wires_to_sms: dict[int, Wire] = {}
        self.slices: list[L2Slice] = []
        self.channels: list[DramChannel] = []
        self.ports = describe_ports(config)

        self._build_l2(*self._build_dram())
        self.cluster_network = self._build_cluster_network()
        self.gpc_caches = GpcCaches(self._store(), config)
        self._start(self.gpc_caches)
        self.for_code = Wire(self.gpc_caches.inbox, way_there(config, config.fetch.miss_latency))
        self.for_constants = Wire(self.gpc_caches.inbox, way_there(config, config.constant.miss_latency))
        scheduler = plugins.make("launch.block_scheduler", config, 0)
        self.dispatcher = Dispatcher(self._store(), config, scheduler, self._wire_to_sm)
        self._start(self.dispatcher)
        self.dispatcher.inbox.narrow(0)  # Streams put their launches in it.
        self.to_dispatcher = Wire(self.dispatcher.inbox, config.launch.block_latency // 2)
        if plugins.chosen["insert.below_l1"]:
            for index in range(config.sm.count):
                self._wire_to_sm(index)

    def add_stream(self) -> Stream:
        finished = self._store(self.plain_agenda)
        stream = Stream(self.env, self.dispatcher.inbox, finished)
        self.env.process(stream.run())
        return stream

    def retime(self, config: Architecture) -> None:
        """The SM clock has changed, and with it the cycles that the memory system takes."""
        self.config = config
        self.hops.retime(config)
        self.request_crossbar.retime(config)
        self.reply_crossbar.retime(config)
        self.gpc_caches.retime(config)
        for each in self.slices:
            each.retime(config)
        for index, channel in enumerate(self.channels):
            channel.model = self._dram_model(index)

    def dismantle(self) -> None:
        """Let go of the processes, so that the chip is freed at once and not by the garbage collector."""
        for store in self.stores:
            store.close()
        self.agenda.close()
        self.plain_agenda.close()
        self.env.forget_events()
        self.dispatcher.wire_to = self.wires_to_sms.__getitem__

    def _build_dram(self) -> tuple[list[Wire], list[Evictions]]:
        """Returns the wires to the channels, and where the L2 reports the evictions of their lines."""
        wires, evictions = [], []
        for index in range(self.config.dram.channels):
            entry = self._store()
            self.channels.append(
                DramChannel(entry, index, self.config, self._dram_model(index), self.l2.addresses)
            )
            self._start(self.channels[index])
            wire = self.hops.into_dram.to(entry)
            if self.plugins.chosen["insert.below_l2"]:
                down, wire = wire, Wire(self._store(self.plain_agenda), 0)
                evictions.append(Evictions(wire, -1))
                self._insert(
                    "insert.below_l2", index, -1, wire.store, evictions[-1], down, self.hops.out_of_dram
                )
            wires.append(wire)
        return wires, evictions

    def _build_l2(self, channels: list[Wire], evictions: list[Evictions]) -> None:
        config, hops, addresses = self.config, self.hops, self.l2.addresses
        inboxes = [self._store() for _ in range(config.l2.slices)]
        fabric = [hops.fabric.to(inbox) for inbox in inboxes]
        entries: list[Wire] = []
        for index, inbox in enumerate(inboxes):
            from_below = (
                Wire(inbox, 0) if self.plugins.chosen["insert.below_l2"] else hops.out_of_dram.to(inbox)
            )
            wires = L2Wires(fabric, channels, from_below, evictions)
            prefetcher = self.plugins.make("l2.prefetcher", config, index)
            self.slices.append(
                L2Slice(inbox, index, config, self.l2.caches[index], addresses, prefetcher, wires)
            )
            self._start(self.slices[index])
            entry = inbox
            if self.plugins.chosen["insert.above_l2"]:
                entry = self._store(self.plain_agenda)
                sm = index % config.l2.partitions % config.sm.count  # One in the slice's own partition.
                self._insert("insert.above_l2", index, sm, entry, None, Wire(inbox, 0), Hop())
            entries.append(hops.out_of_crossbar.to(entry))

        self.reply_crossbar = ReplyCrossbar(self._store(), config, 3 * config.sm.subcores)
        replies = hops.into_crossbar.to(self.reply_crossbar.inbox)
        self.request_crossbar = RequestCrossbar(self._store(), config, addresses, entries, replies)
        self.to_crossbar = hops.into_crossbar.to(self.request_crossbar.inbox)
        self._start(self.request_crossbar)
        self._start(self.reply_crossbar)

    def _build_cluster_network(self) -> ClusterNetwork | None:
        config = self.config
        if config.cluster is None:
            return None
        network = ClusterNetwork(self._store(), config, 3 * config.sm.subcores + 3)
        self._start(network)
        return network

    def _outlet(self, sm: int, rank: int) -> Outlet | None:
        cluster, network = self.config.cluster, self.cluster_network
        if cluster is None or network is None:
            return None
        return Outlet(cluster, sm, Wire(network.inbox, first_leg(cluster.latency)), rank)

    def _wire_to_sm(self, index: int) -> Wire:
        """An SM is built when it gets its first block, as small kernels leave most of them idle."""
        wire = self.wires_to_sms.get(index)
        if wire is None:
            wire = self.wires_to_sms[index] = self._build_sm(index)
        return wire

    def _build_sm(self, index: int) -> Wire:
        """Returns the wire by which its blocks come."""
        config, near = self.config, self._build_neighbourhood()
        inbox = near.add(self._store())
        cores = [self._build_subcore(index, number, inbox, near) for number in range(config.sm.subcores)]
        subcores, tensor_cores = [core[0] for core in cores], [core[1] for core in cores]
        blocks = BlockTable(config, index, subcores, self.to_dispatcher, self._outlet(index, index))
        if config.cluster is not None and self.cluster_network is not None:
            last_leg = config.cluster.latency - first_leg(config.cluster.latency)
            self.cluster_network.sms[index] = near.way_in(inbox, last_leg)
        l1 = self._build_l1(index, inbox)
        lsu = Lsu(config, index, l1, blocks, subcores, self._build_tma(index, inbox, subcores, l1, near))
        from_gpc = near.way_in(inbox, self.from_gpc)
        rank = rank_at_gpc(config, index, config.sm.subcores + 1)
        constants = SmallCache(
            config.constant.size >> CONSTANT_LINE_BITS, index, self.for_constants, from_gpc, rank
        )
        code = InstructionCache(config, index, self.for_code, from_gpc)
        self.sms[index] = Sm(inbox, blocks, lsu, Adu(config, blocks, constants, subcores), code, tensor_cores)
        self._start(self.sms[index])
        self._start(near)
        return near.way_in(inbox, (config.launch.block_latency + 1) // 2)

    def _build_neighbourhood(self) -> Neighbourhood:
        """Its window allows for the replies from memory, whose latency follows the clock."""
        inbox = self._store()
        self.hops.out_of_crossbar.to(inbox)
        if self.plugins.chosen["insert.below_l1"]:
            inbox.narrow(0)
        return Neighbourhood(inbox)

    def _build_subcore(self, sm: int, number: int, sm_inbox: Store, near: Neighbourhood) -> tuple[Wire, Wire]:
        """Returns the wires to it and to its tensor core."""
        config = self.config
        inbox, mmas = near.add(self._store()), near.add(self._store())
        results = Wire(inbox, self.shortest_result)
        inbox.narrow(way_back(config, config.constant.miss_latency))
        wires = SubCoreWires(
            sm=Wire(sm_inbox, self.shortest_transit),
            code=Wire(sm_inbox, transit(config, config.fetch.l1_latency)),
            constants=self.for_constants,
            tensor_core=Wire(mmas, self.shortest_mma - results.latency),
            back=results,
        )
        self.subcores.append(
            SubCore(
                inbox, sm, number, config, self.ports, self.plugins.make("sm.scheduler", config, sm), wires
            )
        )
        self._start(self.subcores[-1])
        self._start(TensorCore(mmas, sm, results))
        return results, Wire(mmas, self.shortest_transit)

    def _build_l1(self, sm: int, inbox: Store) -> L1:
        config, make = self.config, self.plugins.make
        plugins = L1Plugins(
            make("l1.hash", config, sm), make("l1.replacement", config, sm), make("l1.prefetcher", config, sm)
        )
        if not self.plugins.chosen["insert.below_l1"]:
            misses = MissQueue(config, sm, inbox, self.to_crossbar, config.l1.outstanding)
            return L1(config, sm, plugins, misses, self.hops.out_of_crossbar.to(inbox), None)
        down = Wire(self._store(self.plain_agenda), 0)
        evictions = Evictions(down, sm)
        self._insert(
            "insert.below_l1", sm, sm, down.store, evictions, self.to_crossbar, self.hops.out_of_crossbar
        )
        misses = MissQueue(config, sm, inbox, down, config.l1.outstanding)
        return L1(config, sm, plugins, misses, Wire(inbox, 0), evictions)

    def _build_tma(
        self, sm: int, sm_inbox: Store, subcores: list[Wire], l1: L1, near: Neighbourhood
    ) -> Wire | None:
        """Its requests go the way of the L1's misses."""
        config, tma = self.config, self.config.tma
        if tma is None:
            return None
        inbox, rank = near.add(self._store()), config.sm.count + sm
        back = (
            Wire(inbox, 0) if self.plugins.chosen["insert.below_l1"] else self.hops.out_of_crossbar.to(inbox)
        )
        misses = MissQueue(config, rank, inbox, l1.misses.crossbar, tma.outstanding)
        wires = TmaWires(subcores, Wire(sm_inbox, tma.latency // 2), back)
        self._start(Tma(inbox, sm, config, misses, wires, self._outlet(sm, rank)))
        return Wire(inbox, (tma.latency + 1) // 2)

    def _insert(
        self, key: str, unit: int, sm: int, entry: Store, evictions: Evictions | None, down: Wire, back: Hop
    ) -> None:
        """Put the components that a key names between `entry` and `down`. Replies reach them after `back`."""
        config = self.config
        idle = (
            self.insertions[0].place.idle if self.insertions else Ledger(0, 0, tallies_for(config), Series())
        )
        place = Place(key, sm, 128 if sm < 0 else config.l2.line_size, self.l2.addresses, idle)
        components = self.plugins.make_all(key, config, unit)
        replies = back.to(self._store(self.plain_agenda))
        insertion = Insertion(self.env, components, place, entry, evictions, down, replies)
        self.insertions.append(insertion)
        EndlessProcess(self.env, insertion.take_requests())
        EndlessProcess(self.env, insertion.take_replies())

    def _dram_model(self, index: int) -> DramModel:
        model: DramModel = self.plugins.make("dram.model", self.config, index)
        model._stagger(self.agenda.now(), index * _GOLDEN_RATIO % 1)
        return model

    def _store(self, agenda: Agenda | None = None) -> Store:
        self.stores.append(Store(agenda or self.agenda))
        return self.stores[-1]

    def _start(self, unit: Unit) -> None:
        EndlessProcess(self.env, unit.run())
