"""Coverage-guided fuzzing, which is too slow for the test suite. It needs `pip install atheris`.

PYTHONPATH=tests python -m tests.safety.fuzz TARGET -max_total_time=600
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
import zstandard

# The chip runs what the readers accept, but its branches do not steer the search.
with atheris.instrument_imports(include=["gpusim", "elftools"], exclude=["gpusim.hardware", "gpusim.run"]):
    from config.test_accelsim_import import OPTIONS
    from safety import readers
    from study.tiny import small_gpu

    from gpusim import GpusimError, load_workload, simulate
    from gpusim.trace.native.catalogue import PREAMBLE, TRAILER
    from gpusim.workloads.networks import network  # noqa: F401 (Only what is imported here is traced.)
    from tests.trace.conftest import Samples
    from tests.trace.test_files import raw_text, tracez_bytes
    from tests.trace.test_native import VERSION_1

CONFIG = """\
extends: volta
name: "mine"
sm: {count: 8, clock: 1.41GHz}
l2.size: 3 MiB
pipes:
  int: &pipe {latency: 4, interval: 2}
  fp32: {<<: *pipe, latency: 0x5}
tensor: {f16_f32: {m16n8k8: {latency: 20, interval: 1e1}}}
shared.carveouts: [0, 64KiB]
"""
LIST = "MemcpyHtoD,0x00007f1000000000,4096\n./kernel-1.traceg\nMemcpyDtoH,0x0,4\n"
LAUNCH = readers.ROOT / "tests/emulator/version-1/launch.yaml"
NETWORK = readers.ROOT / "tests/workloads/data/network-version-1.yaml"
NATIVE = VERSION_1.read_bytes()
(CHUNK_END,) = TRAILER.unpack(NATIVE[-TRAILER.size :])
SAMPLES = Samples(None)
GPU = small_gpu()


def use_trace(path):
    simulate(path, GPU)


def use_launch_file(path):
    for buffer in getattr(load_workload(path), "buffers", {}).values():
        if buffer.size < 1 << 16:
            buffer.fill(np.zeros(buffer.size, np.uint8))


def unpacked_native():
    """The catalogue, a zero byte and the only chunk. No mutation would get past their checksums."""
    frames = NATIVE[CHUNK_END : -TRAILER.size], NATIVE[PREAMBLE.size : CHUNK_END]
    return b"\0".join(map(zstandard.decompress, frames))


def use_native(path):
    catalogue, _, chunk = path.read_bytes().partition(b"\0")
    body = NATIVE[: PREAMBLE.size] + zstandard.compress(chunk)
    old_size, new_size = (b'"size":%d' % (end - PREAMBLE.size) for end in (CHUNK_END, len(body)))
    catalogue = catalogue.replace(old_size, new_size)
    path.write_bytes(body + zstandard.compress(catalogue) + TRAILER.pack(len(body)))
    use_trace(path)


# The input's file name, how it is used, and the first input.
TARGETS = {
    "config": ("gpu.yaml", readers.use_config, CONFIG.encode()),
    "options": ("gpgpusim.config", readers.use_options, OPTIONS.encode()),
    "result": ("result.json", readers.use_result, readers.RESULT.read_bytes()),
    "cubin": ("kernel.cubin", readers.use_cubin, readers.CUBIN.read_bytes()),
    "list": ("kernelslist.g", use_trace, LIST.encode()),
    "grouped": ("kernel.traceg", use_trace, SAMPLES.mixed_text().encode()),
    "raw": ("kernel.trace", use_trace, raw_text(SAMPLES).encode()),
    "tracez": ("kernel.tracez", use_trace, tracez_bytes(SAMPLES)),
    "native": ("kernel.gpusim", use_native, unpacked_native()),
    "launch": ("fuzzed.yaml", use_launch_file, LAUNCH.read_bytes()),
    "network": ("fuzzed.yaml", load_workload, NETWORK.read_bytes()),
}

if __name__ == "__main__":
    name, use, seed = TARGETS[sys.argv[1]]
    folder = Path(tempfile.mkdtemp(prefix="gpusim-fuzz-"))
    shutil.copytree(LAUNCH.parent, folder, dirs_exist_ok=True)
    (folder / "kernel-1.traceg").write_text(SAMPLES.mixed_text())
    (folder / "corpus").mkdir()
    (folder / "corpus/seed").write_bytes(seed)

    def try_one(data):
        (folder / name).write_bytes(data)
        with suppress(GpusimError):
            use(folder / name)

    limits = ["-timeout=10", "-rss_limit_mb=1000"]
    atheris.Setup([sys.argv[0], *limits, *sys.argv[2:], str(folder / "corpus")], try_one)
    atheris.Fuzz()
