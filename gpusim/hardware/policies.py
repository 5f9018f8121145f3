"""The replaceable parts of the chip."""

from typing import NamedTuple

from gpusim.hardware.cache import Replacement
from gpusim.hardware.dram_model import DramModel
from gpusim.hardware.hashing import AddressHash
from gpusim.hardware.scheduler import Scheduler


class Policies(NamedTuple):
    scheduler: type[Scheduler]
    l1_replacement: type[Replacement]
    l2_replacement: type[Replacement]
    hash: type[AddressHash]
    dram: type[DramModel]
