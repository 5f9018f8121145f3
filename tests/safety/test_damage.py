"""Damaged cubins and saved results give gpusim's own error, or else can be used."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from safety.readers import CUBIN, RESULT, use_cubin, use_result

from gpusim import InputError, load_result

IMAGE = CUBIN.read_bytes()
SECTION_TABLE = int.from_bytes(IMAGE[0x28:0x30], "little")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "file"


def test_the_undamaged_files_are_accepted():
    use_cubin(CUBIN)
    use_result(RESULT)


@settings(max_examples=20)
@given(st.integers(0, SECTION_TABLE))
def test_a_cut_cubin_is_refused(path, length):
    path.write_bytes(IMAGE[:length])
    with pytest.raises(InputError, match="not a whole cubin"):
        use_cubin(path)


def test_a_parameter_outside_the_constant_bank_is_refused(path):
    attribute = IMAGE.index(b"\x04\x0a\x08\x00")  # The bank's symbol, then the first parameter's offset.
    path.write_bytes(IMAGE[: attribute + 8] + b"\xff\xff" + IMAGE[attribute + 10 :])
    with pytest.raises(InputError, match="parameter lies outside"):
        use_cubin(path)


# The header, the names and symbols after it, and the section table decide how the rest is read.
PLACES = st.integers(0, 2048) | st.integers(SECTION_TABLE, len(IMAGE) - 8)
WORDS = st.sampled_from([bytes(8), b"\xff" * 8, b"\xff\xff\xff\x7f"]) | st.binary(min_size=1, max_size=2)


@settings(max_examples=150)
@given(st.lists(st.tuples(PLACES, WORDS), min_size=1, max_size=3))
def test_a_damaged_cubin(path, edits):
    image = bytearray(IMAGE)
    for place, word in edits:
        image[place : place + len(word)] = word
    path.write_bytes(image)
    with suppress(InputError):
        use_cubin(path)


def places(value, key=()):
    """Of every value in a saved result, apart from its config's."""
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(len(value)):
            if name != "settings":
                yield (*key, name)
                yield from places(value[name], (*key, name))


@settings(max_examples=150)
@given(
    st.sampled_from(list(places(json.loads(RESULT.read_text())))),
    st.sampled_from([..., None, 0, -1, 10**30, 1e308, 1e-320, "", [], {}]),
)
@example(("records", 0, "start_cycle"), -1)
@example(("records", 0, "time_us"), 1e-320)
@example(("records", 0, "instructions", 0, "pc"), 10**30)
@example(("records", 0, "block_spans", 0, 3), 10**30)
def test_a_saved_result_with_a_value_changed_or_missing(path, place, value):
    section = saved = json.loads(RESULT.read_text())
    for name in place[:-1]:
        section = section[name]
    if value is ...:
        del section[place[-1]]
    else:
        section[place[-1]] = value
    path.write_text(json.dumps(saved))
    with suppress(InputError):
        use_result(path)
        load_result(path).save_timeline(path)
