"""Replays the captures that silicon/captures/measure.py made, and compares their cycles with the GPU's.

python benchmarks/captures.py FOLDER [NAME ...]
"""

import argparse
import json
import statistics
from collections import Counter
from pathlib import Path

import gpusim
from gpusim.runtime.capture.reader import Capture
from gpusim.runtime.capture.replay import check
from gpusim.runtime.capture.verdict import Match
from gpusim.symbols import plain_name


def compare(path, config, lists_launches):
    capture, measured = Capture(path), json.loads(path.with_suffix(".json").read_text())
    matches = [check(capture, index).match for index in range(len(capture.launches))]
    ours = [each.cycles for each in gpusim.simulate(path, config, progress=False, jobs=1).records]
    errors = [own / real - 1 for own, real in zip(ours, measured["cycles"], strict=True)]
    counts, size = Counter(matches), path.stat().st_size
    show(
        *(path.stem, len(matches), counts[Match.EXACT], counts[Match.CLOSE]),
        *(f"{sum(ours) / sum(measured['cycles']) - 1:+.1%}", f"{statistics.mean(map(abs, errors)):.1%}"),
        *(measured["seconds"], f"{size / 1e6:.1f}", f"{measured['tensor_bytes'] / 1e6:.1f}"),
    )
    for launch, match, own, error in zip(capture.launches, matches, ours, errors, strict=True):
        if lists_launches or match not in (Match.EXACT, Match.CLOSE):
            print(f"    {plain_name(launch.name):60.60} {match.value:10}{own:9,} cycles {error:+5.0%}")


def show(*cells):
    print("{:16}{:>9}{:>7}{:>7}{:>9}{:>10}{:>9}{:>7}{:>12}".format(*cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--config", default="hopper")
    parser.add_argument("--launches", action="store_true", help="list those that match too")
    arguments = parser.parse_args()
    show("capture", "launches", "exact", "close", "cycles", "a launch", "seconds", "MB", "tensors MB")
    for name in arguments.names or sorted(each.stem for each in arguments.folder.glob("*.json")):
        compare(arguments.folder / f"{name}.capture", arguments.config, arguments.launches)


if __name__ == "__main__":
    main()
