"""Coverage-guided fuzzing, which is too slow for the test suite. It needs `pip install atheris`.

PYTHONPATH=tests python tests/safety/fuzz.py config|options|result|cubin -max_total_time=600
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gpusim", "elftools"]):
    from config.test_accelsim_import import OPTIONS
    from safety import readers

    from gpusim import InputError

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
TARGETS = {
    "config": (readers.use_config, CONFIG.encode()),
    "options": (readers.use_options, OPTIONS.encode()),
    "result": (readers.use_result, readers.RESULT.read_bytes()),
    "cubin": (readers.use_cubin, readers.CUBIN.read_bytes()),
}

if __name__ == "__main__":
    use, seed = TARGETS[sys.argv[1]]
    folder = Path(tempfile.mkdtemp(prefix="gpusim-fuzz-"))
    (folder / "corpus").mkdir()
    (folder / "corpus/seed").write_bytes(seed)

    def try_one(data):
        (folder / "input").write_bytes(data)
        with suppress(InputError):
            use(folder / "input")

    limits = ["-timeout=10", "-rss_limit_mb=1000"]
    atheris.Setup([sys.argv[0], *limits, *sys.argv[2:], str(folder / "corpus")], try_one)
    atheris.Fuzz()
