"""Footprints: lines and sectors, and passes through the shared-memory banks."""

import pickle
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpusim.isa.opcode import Action, Space
from gpusim.trace.lanes import Lanes


def warp(space, width, offset_of, count=32):
    return Lanes(space, width, (1 << count) - 1, tuple(offset_of(lane) for lane in range(count)))


def test_a_unit_stride_fills_one_line_or_spills_into_the_next():
    lanes = warp(Space.GLOBAL, 4, lambda lane: 4 * lane)
    assert list(lanes.lines(0x1000)) == [0b1111]
    assert list(lanes.lines(0x1060)) == [0b1000, 1 << 4 | 0b0111]
    assert list(lanes.lines(0x2000)) == [0b1111]


@given(
    st.lists(st.integers(-600, 600), min_size=1, max_size=32),
    st.sampled_from([1, 2, 4, 8, 16]),
    st.lists(st.integers(1 << 12, 1 << 47), min_size=1, max_size=4),
)
def test_lines_equal_a_count_byte_by_byte(offsets, width, bases):
    lanes = Lanes(Space.GLOBAL, width, (1 << len(offsets)) - 1, tuple(offsets))
    for base in bases * 2:
        entries = lanes.lines(base)
        sectors = [((base >> 7) + (e >> 4)) * 4 + bit for e in entries for bit in range(4) if e >> bit & 1]
        assert sorted(sectors) == sorted({(base + o + byte) // 32 for o in offsets for byte in range(width)})
        assert len({entry >> 4 for entry in entries}) == len(entries)
        hits = Counter(base + offset for offset in offsets)
        most = [
            max([n for a, n in hits.items() if a >> 7 == (base >> 7) + (e >> 4)], default=1) for e in entries
        ]
        assert list(lanes.repeats(base)) == most


def test_local_memory_interleaves_the_lanes_word_by_word():
    assert list(warp(Space.LOCAL, 8, lambda lane: 0).lines(0xFFFBC8)) == [0b1111, 1 << 4 | 0b1111]
    assert list(Lanes(Space.LOCAL, 4, 1 << 31 | 1 << 8, (0, -12)).lines(40)) == [0b0010, -3 << 4 | 0b1000]
    two_bytes = Lanes(Space.LOCAL, 1, 0b11, (0, 1))
    assert (list(two_bytes.lines(8)), list(two_bytes.lines(11))) == ([1], [1, 1 << 4 | 1])


@pytest.mark.parametrize(
    ("width", "offset_of", "load", "store"),
    [
        (4, lambda lane: 4 * lane, 1, 1),
        (1, lambda lane: lane, 1, 1),
        (4, lambda lane: 0, 1, 1),
        (4, lambda lane: 8 * lane, 2, 2),
        (4, lambda lane: 128 * lane, 32, 32),
        (4, lambda lane: 132 * lane, 1, 1),
        (8, lambda lane: 8 * lane, 2, 2),
        (8, lambda lane: 8 * (lane // 2), 1, 2),
        (16, lambda lane: 16 * lane, 4, 4),
        (16, lambda lane: 0, 2, 4),
        (16, lambda lane: 16 * (lane % 2), 2, 4),
        (16, lambda lane: 16 * (lane % 16), 4, 4),
        (16, lambda lane: 32 * lane, 8, 8),
    ],
)
def test_wavefronts(width, offset_of, load, store):
    lanes = warp(Space.SHARED, width, offset_of)
    assert (lanes.wavefronts(48, Action.LOAD), lanes.wavefronts(48, Action.STORE)) == (load, store)


def test_ldsm_counts_conflicts_within_each_matrix():
    assert warp(Space.SHARED, 16, lambda row: 144 * row, count=16).wavefronts(0, Action.LOAD) == 2
    assert warp(Space.SHARED, 16, lambda row: 128 * row, count=8).wavefronts(0, Action.LOAD) == 8


def test_atomics_at_one_word_take_turns_but_counting_does_not():
    lanes = warp(Space.SHARED, 4, lambda lane: 4 * (lane % 4))
    assert (lanes.wavefronts(0, Action.ATOMIC), lanes.wavefronts(0, Action.REDUCTION)) == (8, 1)


def test_distinct_addresses_survive_pickling():
    assert pickle.loads(pickle.dumps(warp(Space.CONSTANT, 4, lambda lane: 4 * (lane % 3)))).distinct() == 3


def test_a_bulk_copy_covers_its_rows():
    copy = Lanes(Space.GLOBAL, 16, 1, (0,), rows=((0, 160), (1024, 16), (1056, 16)))
    assert list(copy.lines(96)) == [0 << 4 | 0b1000, 1 << 4 | 0b1111, 8 << 4 | 0b1000, 9 << 4 | 0b0001]
    assert list(copy.filled(96)) == [32, 128, 16, 16]
