"""The network between the SMs of a cluster."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture, Cluster
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link
from gpusim.hardware.engine.message import Message
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.ledger import Ledger

_PARCELS: Final = counter(
    "cluster.packets", "sm", "packets", "Sent to other SMs: accesses, replies and signals."
)
_BYTES: Final = counter(
    "cluster.bytes", "sm", "bytes", "The data, addresses and acknowledgements of cluster.packets."
)


@mypyc_attr(acyclic=True)
class Parcel(Message):
    """Its launch waits for it, until its receiver releases that."""

    def __init__(self, ledger: Ledger, target: i64, flits: i64) -> None:
        self.ledger = ledger
        self.source: i64 = 0
        self.target = target  # An SM.
        self.flits = flits
        self.sectors = flits  # Those with data. The others are addresses and acknowledgements.


@final
class Outlet:
    """A sender's port into the network."""

    def __init__(self, config: Cluster, sm: i64, network: Wire, rank: i64) -> None:
        self.sm = sm
        self.network = network
        self.rank = rank
        self.port = Link(32 / config.bytes_per_cycle)

    def send(self, parcel: Parcel, cycle: i64) -> None:
        parcel.source = self.sm
        parcel.ledger.hold()
        start = self.port.book(cycle, parcel.flits) if parcel.flits else cycle
        self.network.send(parcel, start if parcel.sectors else cycle, self.rank)  # Addresses pass the data.


@final
class ClusterNetwork(Unit):
    """A GPC moves one piece of data at a time, and an SM takes in one flit. Signals pass the queues."""

    def __init__(self, inbox: Store, config: Architecture, rank: i64) -> None:
        assert config.cluster is not None
        super().__init__(inbox)
        self.rank = rank
        self.sms: dict[int, Wire] = {}  # Those that have been built.
        self.gpcs = vec[Link]([Link(32 / config.cluster.gpc_bytes_per_cycle) for _ in range(config.sm.gpcs)])
        self.ports = vec[Link]([Link(32 / config.cluster.bytes_per_cycle) for _ in range(config.sm.count)])

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (parcel := self.inbox.take()) is not None:
                assert isinstance(parcel, Parcel)
                self._carry(parcel)

    def _carry(self, parcel: Parcel) -> None:
        parcel.ledger.count(_PARCELS, parcel.source, 1)
        parcel.ledger.count(_BYTES, parcel.source, 32 * parcel.flits)
        cycle = parcel.due
        if parcel.sectors:
            cycle = self.gpcs[parcel.target % len(self.gpcs)].book(cycle, parcel.sectors)
        if parcel.flits:
            port = self.ports[parcel.target]
            port.book(cycle, parcel.flits)
            cycle = port.idle_from()
            parcel.ledger.lasts_until(cycle)
        self.sms[parcel.target].send(parcel, cycle, self.rank)
