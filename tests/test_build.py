import os
import subprocess
import sys

DEEPLY_NESTED = """
from gpusim.trace.block import Step
chain = None
for index in range(500):
    chain = [Step(index, 1), chain, Step(index, 1)]
del chain
print("freed")
"""


def test_freeing_a_deep_nest_of_compiled_objects_leaves_memory_whole():
    checking = os.environ | {"PYTHONMALLOC": "debug"}
    ran = subprocess.run(
        [sys.executable, "-P", "-c", DEEPLY_NESTED], env=checking, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout) == (0, "freed\n"), ran.stderr
