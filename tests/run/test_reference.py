import re
import runpy
import subprocess
import sys
from pathlib import Path

import gpusim

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_pages_match_the_declarations():
    reference = runpy.run_path(str(DOCS / "reference.py"))
    for path, text in reference["pages"]().items():
        assert path.read_text("utf-8") == text, "Run: python docs/reference.py"


def test_every_counter_is_known_before_any_gpu_is_built():
    script = "from gpusim.run.record import counter_catalogue; print(*counter_catalogue())"
    names = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert names == list(gpusim.simulate("vecadd").records[0].counters)


def test_the_table_of_keys_names_each_setting_as_a_user_writes_it():
    table = (DOCS / "configuration.md").read_text("utf-8").partition("<!-- keys -->")[2]
    listed = re.findall(r"(?m)^\| `(\S+)` ", table)
    settings = set()
    for key in gpusim.load_config("hopper").settings():
        key = re.sub(r"^tensor\.\w+\.\w+", "tensor.TYPES.SHAPE", key)
        settings.add(re.sub(r"^pipes\.\w+", "pipes.PIPE", key))
    assert len(listed) == len(set(listed))
    assert settings <= set(listed)
