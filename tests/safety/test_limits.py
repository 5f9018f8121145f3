"""What is beyond a limit is refused, and no output is left half-written."""

import gzip
import os

import pytest

from gpusim import InputError, load_config, load_result
from gpusim.files import atomic_path
from gpusim.results import storage


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sm.count": 4096, "sm.subcores": 16}, "65,536 sub-cores in all, over the limit of 16,384"),
        ({"sm.count": 128, "sm.max_warps": 4096}, "524,288 warp slots"),
        ({"sm.count": 4, "l1.size": "2GiB", "l1.ways": 1}, "67,108,864 L1 sets"),
        ({"sm.count": 4097}, "sm.count"),
        ({"l2.size": "3GiB"}, "l2.size"),
    ],
)
def test_a_chip_too_large_to_build_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_config("ampere").with_changes(changes)


@pytest.mark.parametrize("changes", [{"sm.count": 4096}, {"l1.size": "256MiB"}, {"sm.max_warps": 1024}])
def test_one_resource_can_be_made_as_good_as_infinite(changes):
    assert changes.items() <= load_config("hopper").with_changes(changes).settings().items()


def test_a_saved_result_is_unpacked_only_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 2**20)
    (tmp_path / "large.gz").write_bytes(gzip.compress(bytes(4 * 2**20))[:-8])  # Its end is never reached.
    with pytest.raises(InputError, match="over the limit"):
        load_result(tmp_path / "large.gz")


def test_an_interrupted_write_keeps_the_old_file_and_no_other(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "out.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.yaml").symlink_to("first.yaml")
    load_config("t4").save(tmp_path / "latest.yaml")
    assert (tmp_path / "latest.yaml").is_symlink()
    assert load_config(tmp_path / "first.yaml").name == "t4"


@pytest.mark.parametrize("name", ["", ".", "pipe"])
def test_only_a_file_is_replaced(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="is a folder or a device"):
        load_config("t4").save(name)
