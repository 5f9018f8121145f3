"""What plug-ins and recording cost: python benchmarks/plugins.py"""

import time
import tracemalloc

import numpy as np

import gpusim

GATHER = """extern "C" __global__ void gather(const float* table, const int* places, float* out) {
    out[blockIdx.x * 256 + threadIdx.x] = table[places[blockIdx.x * 256 + threadIdx.x]];
}"""
COPY = """extern "C" __global__ void copy(const float4* from, float4* to) {
    to[blockIdx.x * 256 + threadIdx.x] = from[blockIdx.x * 256 + threadIdx.x];
}"""


@gpusim.register("forwarding")
class Forwarding(gpusim.Component):
    def run(self, env, above, below):
        env.process(gpusim.forward(below.replies, above.replies))
        yield from gpusim.forward(above.requests, below.requests)


def gather(count):
    table = np.ones(1 << 24, np.float32)
    places = np.random.default_rng(0).integers(len(table), size=count, dtype=np.int32)
    return gpusim.launch(
        GATHER, grid=count // 256, block=256, args=[table, places, np.zeros(count, np.float32)]
    )


def forwarding(name, workload):
    """The best of three runs each, taken in turns."""
    plain = gpusim.load_config("ampere")
    configs = (plain, plain.with_changes({"insert.below_l1": "forwarding"}))
    seconds, cycles = ([], []), set()
    for turn in range(6):
        start = time.process_time()
        cycles.add(gpusim.simulate(workload, configs[turn % 2], jobs=1).cycles)
        seconds[turn % 2].append(time.process_time() - start)
    without, with_it = map(min, seconds)
    print(
        f"{name}: {without:.2f} s, and {with_it / without:.2f} times that with a component. Cycles: {cycles}"
    )


def recording(workload):
    """The memory that the events add, at the peak of the run and of making their table."""
    peaks = []
    for probes in ([], ["l1"]):
        tracemalloc.start()
        result = gpusim.simulate(
            workload, gpusim.load_config("ampere").with_changes({"l1.perfect": True}), record=probes
        )
        events = len(result.events("l1")) if probes else 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    print(
        f"The run peaks at {peaks[1] / 1e6:.0f} MB with {events:,} events, {peaks[0] / 1e6:.0f} MB without."
    )


if __name__ == "__main__":
    forwarding("Gather", gather(1 << 17))
    buffers = [np.zeros(1 << 21, np.float32) for _ in range(2)]
    forwarding("Copy", gpusim.launch(COPY, grid=2048, block=256, args=buffers))
    recording(gather(15 << 16))
