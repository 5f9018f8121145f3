"""Bulk copies, mbarriers and clusters: their results against NumPy, and what the trace says of them."""

from itertools import product
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import gpusim
from gpusim.hardware.sm.mbarrier import Mbarrier
from gpusim.isa.opcode import Space
from gpusim.trace.block import Async, Signal
from gpusim.trace.signals import initialisation

SOURCE = Path(__file__).with_name("asynchronous.cu")
TILE = 8192
BARRIER = 1024 + TILE
IM2COL, STORE, ADD, MAX, PREFETCH = 10, 20, 40, 60, 80


def start(kernel, *args, grid=1, block=32, **options):
    return gpusim.launch(
        SOURCE, kernel=kernel, grid=grid, block=block, args=args, shared_bytes=TILE + 16, **options
    )


def numbered(shape, dtype=np.int32, first=1):
    return np.arange(first, first + np.prod(shape)).reshape(shape).astype(dtype)


def move(tensor, at, *, form=0, image=None, offsets=(), size=None, shift=0, **keys):
    """A launch of one tensor copy. `at` and `offsets` go inwards, as shapes do."""
    place = np.zeros(7, np.int32)
    place[: len(at)], place[5:].view(np.uint16)[: len(offsets)] = at[::-1], offsets[::-1]
    size = np.prod(keys["box"]) * tensor.itemsize * (form < STORE) if size is None else size
    image = np.full(TILE // tensor.itemsize, 99, tensor.dtype) if image is None else image
    tensor_map = {"tensor_map": {"buffer": tensor, **keys}}
    return start("box", tensor_map, image, form + len(at), place.tobytes(), int(size), shift)


def window(tensor, at, box, steps=None, fill=0):
    padded = np.pad(tensor, 8 if tensor.ndim > 3 else 64, constant_values=fill)
    margin = (padded.shape[0] - tensor.shape[0]) // 2
    sides = zip(at, box, steps or [1] * len(at), strict=True)
    return padded[tuple(slice(margin + first, margin + first + size, step) for first, size, step in sides)]


def accesses(workload, config, name, block=0, warp=0):
    """The base, pattern and Async of each access by an opcode that starts with `name`."""
    kernel = workload.trace(config).kernels[0]
    (recorded,) = kernel.blocks([block])
    trace = recorded.warps[warp]
    names = [kernel.instructions[step.index].opcode.name for step in trace.steps if step.accesses]
    assert len(names) == len(trace.lanes)
    return [
        (trace.bases[k], trace.lanes[k], trace.asyncs.get(k))
        for k, each in enumerate(names)
        if each.startswith(name)
    ]


@pytest.mark.parametrize(
    ("shape", "at", "box"),
    [
        ((50,), (40,), (16,)),
        ((10, 20), (-2, -4), (6, 12)),
        ((10, 20), (30, 0), (6, 12)),
        ((3, 5, 8), (1, 3, 4), (4, 3, 8)),
        ((2, 3, 2, 3, 4), (1, -1, 0, 2, 0), (2, 3, 2, 2, 4)),
    ],
)
def test_a_box_is_loaded_with_zeros_where_it_leaves_the_tensor(hopper, shape, at, box):
    tensor = numbered(shape)
    image = move(tensor, at, box=box).outputs(hopper)["arg1"]
    np.testing.assert_array_equal(image[: np.prod(box)].reshape(box), window(tensor, at, box))
    assert (image[np.prod(box) :] == 99).all()


def test_a_view_with_element_strides_and_a_row_that_ends_within_a_chunk(hopper):
    tensor, keys = (
        numbered((12, 16), np.float32),
        {"shape": [11, 9], "strides": [16, 1], "offset": 64, "fill": "nan"},
    )
    workload = move(tensor, (-1, 4), box=[14, 8], element_strides=[3, 1], size=5 * 32, **keys)
    expected = window(tensor[1:, :9], (-1, 4), (14, 8), (3, 1), fill=np.nan)
    np.testing.assert_array_equal(workload.outputs(hopper)["arg1"][:40].reshape(5, 8), expected)
    ((base, lanes, done),) = accesses(workload, hopper, "UTMALDG")
    assert (base % 512, lanes.rows) == (3 * 64 + 16, ((0, 20), (192, 20), (384, 20)))
    assert (done.signals, done.size) == ((Signal(BARRIER, bytes=-160),), 160)
    assert accesses(workload, hopper, "UTMACCTL")[0][2] == Async(descriptor=done.descriptor)


@pytest.mark.parametrize(
    ("swizzle", "row", "shift"), [(32, 32, 0), (64, 64, 0), (128, 128, 384), (128, 64, 0)]
)
def test_a_swizzle_follows_the_shared_address(hopper, swizzle, row, shift):
    tensor = numbered((16, row // 4))
    image = move(tensor, (0, 0), box=tensor.shape, swizzle=f"{swizzle}B", shift=shift).outputs(hopper)["arg1"]
    for y, x in product(range(16), range(0, row, 16)):
        address = shift + y * swizzle + x
        address ^= address // 128 % (swizzle // 16) * 16
        assert image[address // 4] == tensor[y, x // 4]


@pytest.mark.parametrize(("form", "combine"), [(STORE, lambda _, new: new), (ADD, np.add), (MAX, np.maximum)])
@pytest.mark.parametrize("dtype", [np.float16, np.int32])
def test_a_store_or_reduction_leaves_out_what_is_beyond_the_tensor(hopper, form, combine, dtype):
    tensor, image = numbered((6, 24), dtype), numbered(TILE // np.dtype(dtype).itemsize, dtype, first=100)
    expected = tensor.copy()
    expected[4:, 8:21] = combine(tensor[4:, 8:21], image[:32].reshape(2, 16)[:, :13])
    workload = move(tensor, (4, 8), form=form, image=image, box=[4, 16], shape=[6, 21], strides=[24, 1])
    np.testing.assert_array_equal(workload.outputs(hopper)["arg0"], expected)


def test_a_reduction_wholly_beyond_the_tensor_changes_nothing(hopper):
    tensor = numbered((6, 24), np.float16)
    np.testing.assert_array_equal(move(tensor, (8, 8), form=ADD, box=[4, 16]).outputs(hopper)["arg0"], tensor)


@pytest.mark.parametrize(("sizes", "stride"), [((7,), 2), ((4, 5), 1), ((5, 6), 2), ((3, 3, 4), 1)])
def test_im2col_gives_a_filter_taps_rows_of_a_convolution(hopper, sizes, stride):
    """A filter of 3 with a padding of 1, from its second position on."""
    tensor, rank = numbered((3, *sizes, 4)), len(sizes)
    tap = (2, 0, 1)[:rank]
    padded = np.pad(tensor, [(0, 8), *[(1, 1)] * rank, (0, 0)])
    rows = padded[:, *(slice(at, at + size, stride) for at, size in zip(tap, sizes, strict=True))].reshape(
        -1, 4
    )
    keys = {
        "lower_corner": [-1] * rank,
        "upper_corner": [-1] * rank,
        "element_strides": [1, *[stride] * rank, 1],
    }
    workload = move(
        tensor, (0, *[-1] * (rank - 1), stride - 1, 0), form=IM2COL, offsets=tap, box=[40, 4], **keys
    )
    np.testing.assert_array_equal(workload.outputs(hopper)["arg1"][:160].reshape(40, 4), rows[1:41])


def test_an_im2col_store_fills_the_pixels_between_its_corners(hopper):
    tensor, image = np.zeros((2, 3, 4, 4), np.int32), numbered(TILE // 4)
    keys = {"lower_corner": [0, 1], "upper_corner": [0, -1], "box": [12, 4]}
    stored = move(tensor, (0, 0, 1, 0), form=STORE + IM2COL, image=image, **keys).outputs(hopper)["arg0"]
    tensor[:, :, 1:3] = image[:48].reshape(2, 3, 2, 4)
    np.testing.assert_array_equal(stored, tensor)


def test_a_prefetch_moves_nothing_and_joins_rows_that_touch(hopper):
    workload = move(numbered((8, 8)), (2, 0), form=PREFETCH, box=[4, 8])
    assert (workload.outputs(hopper)["arg1"] == 99).all()
    assert accesses(workload, hopper, "UTMAPF")[0][1].rows == ((0, 128),)


def test_a_map_may_lie_in_a_struct_or_be_changed_on_the_device(hopper):
    first, second, image = numbered((8, 8)), numbered((4, 64), first=500), np.zeros(TILE // 4, np.int32)
    tensor_map = {"tensor_map": {"buffer": first, "box": [2, 4]}}
    loaded = start("nested", (np.int32(32), tensor_map), image).outputs(hopper)["arg1"]
    np.testing.assert_array_equal(loaded[:8], first[:2, :4].ravel())
    loaded = start("changed", tensor_map, image, np.zeros(128, np.uint8), second, 48).outputs(hopper)["arg1"]
    np.testing.assert_array_equal(loaded[:12], window(second, (2, 0), (3, 4)).ravel())


def test_bulk_reductions_of_every_kind(hopper):
    kinds = [
        *(
            (np.uint64, np.add),
            (np.int32, np.minimum),
            (np.uint32, lambda old, most: (old + 1) * (old < most)),
        ),
        *(
            (np.uint64, np.bitwise_xor),
            (np.float64, np.add),
            (ml_dtypes.bfloat16, np.add),
            (np.float16, np.maximum),
        ),
    ]
    rng, image, data = (
        np.random.default_rng(0),
        np.zeros((TILE // 64, 64), np.uint8),
        np.zeros((7, 64), np.uint8),
    )
    for part, (dtype, _) in enumerate(kinds):
        for each in (image[part].view(dtype), data[part].view(dtype)):
            each[:] = rng.integers(-50, 50, len(each)).astype(dtype)
    result = start("reductions", image, data).outputs(hopper)["arg1"]
    for part, (dtype, combine) in enumerate(kinds):
        assert (result[part].view(dtype) == combine(data[part].view(dtype), image[part].view(dtype))).all()


def test_a_multicast_reaches_the_ranks_of_its_mask(hopper):
    data, expected = numbered((2, 64)), np.zeros((2, 4, TILE // 4), np.int32)
    workload = start("multicast", expected.copy(), data, grid=8, cluster=4)
    expected[:, [0, 1, 3], 4:68] = data[:, None]
    np.testing.assert_array_equal(workload.outputs(hopper)["arg0"], expected)
    ((_, lanes, done),) = accesses(workload, hopper, "UBLKCP", block=5)
    assert lanes.rows == ((0, 256),)
    assert done == Async(tuple(Signal(rank << 24 | BARRIER, bytes=-256) for rank in (0, 1, 3)), size=256)


def test_every_kind_of_access_reaches_a_neighbours_shared_memory(hopper):
    image = numbered((3, TILE // 4))
    image[:, 52] = 0
    workload = start("neighbours", image, grid=3, cluster=3)
    expected, before = image.copy(), np.roll(image, 1, axis=0)
    expected[:, 16:32] = before[:, :16]
    expected[:, 32:48] += before[:, :16]
    expected[:, 48], expected[:, 49], expected[:, 51] = [2, 0, 1], 7, image[:, 0]
    expected[:, [50, 52, 54]] += [1000, np.float32(1.5).view(np.int32), 5]
    np.testing.assert_array_equal(workload.outputs(hopper)["arg0"], expected)
    ((base, lanes, done),) = accesses(workload, hopper, "STAS", block=1)
    assert (base, lanes.space, done) == (
        2 << 24 | 1024 + 192,
        Space.CLUSTER,
        Async((Signal(2 << 24 | BARRIER, bytes=-8),)),
    )
    assert accesses(workload, hopper, "ATOM.E.CAST")  # No SM adds floats in shared memory.


def test_a_launch_file_names_the_line_of_a_wrong_map_or_cluster(hopper, tmp_path):
    text = f"""source: {SOURCE}
kernel: nested
grid: 2
block: 32
cluster: 2
shared_bytes: {TILE + 16}
buffers:
  tensor: {{dtype: int32, shape: [8, 8], init: {{kind: arange}}}}
  image: {{dtype: int32, shape: [2, 2048]}}
args:
  - struct: [{{int32: 32}}, {{tensor_map: {{buffer: tensor, box: [2, 4]}}}}]
  - buffer: image"""

    def outputs(old="", new=""):
        (tmp_path / "a.yaml").write_text(text.replace(old, new))
        return gpusim.load_workload(tmp_path / "a.yaml").outputs(hopper)

    assert outputs()["image"][:, :9].tolist() == [[0, 1, 2, 3, 8, 9, 10, 11, 0]] * 2
    for old, new, message in (
        ("[2, 4]", "[2, 4], swizzle: 128", r"a\.yaml:11: args.*tensor_map: swizzle: .*128B"),
        ("buffer: tensor", "buffer: tensr", r"a\.yaml:11: args\[0\]: there is no buffer 'tensr'"),
        ("cluster: 2", "cluster: [1, 2]", r"a\.yaml:5: cluster: the grid of \[2, 1, 1\] blocks is not"),
    ):
        with pytest.raises(gpusim.InputError, match=message):
            outputs(old, new)


def test_blocks_know_their_place_in_their_cluster(hopper):
    workload = start("places", np.zeros((2, 4, 9, 8), np.int32), grid=(9, 4, 2), block=1, cluster=(3, 2))
    z, y, x = np.indices((2, 4, 9))
    rank = x % 3 + y % 2 * 3
    expected = np.stack([x // 3, y // 2, z, x % 3, y % 2, rank, 3 + 0 * x, 1 + 2 * (rank == 0)], axis=-1)
    np.testing.assert_array_equal(workload.outputs(hopper)["arg0"], expected)
    header = workload.trace(hopper).kernels[0].header
    assert (header.block_index(10), header.block_number((4, 1, 0))) == ((4, 1, 0), 10)


def test_each_wait_of_a_pipeline_is_recorded_once_with_its_phase(hopper):
    workload = start("pipeline", np.zeros(32, np.int32), 4, 32, block=64)
    assert (workload.outputs(hopper)["arg0"] == 1 + 2 + 3 + 4).all()
    consumer = [each for _, _, each in accesses(workload, hopper, "SYNCS")]
    rounds = [
        (Async(waits=((BARRIER, parity),)), Async((Signal(BARRIER + 8, 32),))) for parity in (0, 1, 0, 1)
    ]
    inits = [
        Async((Signal(at, expected=count, resets=True),)) for at, count in ((BARRIER, 1), (BARRIER + 8, 32))
    ]
    assert consumer == inits + [each for pair in rounds for each in pair]
    waits = [each.waits for _, _, each in accesses(workload, hopper, "SYNCS.PHASECHK", warp=1) if each.waits]
    assert waits == [((BARRIER + 8, parity),) for parity in (1, 0, 1, 0)]


def test_an_object_that_is_written_in_phase_1_starts_there_on_the_chip_too():
    """No PTX makes one. This is cuBLAS's, for six arrivals."""
    barrier = Mbarrier()
    for signal in initialisation(BARRIER, 0xFFFFD000_001FFFF4).signals:
        barrier.signal(signal, 0)
    assert (barrier.passes(0), barrier.passes(1), barrier.pending) == (True, False, 6)


def test_lanes_can_wait_for_a_lane_of_their_own_warp(hopper):
    assert start("one_warp", np.zeros(32, np.int32)).outputs(hopper)["arg0"][:17].tolist() == [5] * 16 + [0]


def test_a_phase_needs_its_arrivals_and_its_bytes_and_drops_last(hopper):
    out = start("counts", np.zeros(36, np.int32)).outputs(hopper)["arg0"]
    assert out.tolist() == [*range(100, 36, -2), 0, 0, 1, 1]


TENSOR = numbered((8, 8))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: start("pipeline", np.zeros(32, np.int32), 4, 33, block=64),
            r"(?s)deadlocks:.*\(32, 0, 0\).* parity 0 of the mbarrier .* 0x2408, which lacks 1 of 33",
        ),
        (
            lambda: move(TENSOR, (0, 0), box=[4, 4], size=80),
            "0x2400, which lacks 0 of 1 arrivals and 16 bytes",
        ),
        (lambda: start("impatient", TENSOR), "deadlocks:\n.* which lacks 1 of 1 arrivals"),
        (lambda: start("stray", 2, grid=2, cluster=2), "reaches the block of rank 2 in a cluster of 2"),
        (
            lambda: start("stray", 0),
            "signals the mbarrier at shared address 0x2400 of rank 0, which has not been",
        ),
        (lambda: move(TENSOR, (0, 1), box=[4, 4]), "element 1 of a row, which is not at a multiple of 16"),
        (lambda: move(TENSOR, (0, 0), box=[4, 4], shift=64), "needs a multiple of 128 bytes"),
        (
            lambda: move(TENSOR, (0, 0), box=[256, 8], shift=128),
            "out of bounds at byte 9343 of the block's shared",
        ),
        (
            lambda: move(TENSOR, (0, 0, 0), box=[4, 4]),
            "has a tiled map of 2 dimensions, which is not what it takes",
        ),
        (
            lambda: start("nested", bytes(192), TENSOR.repeat(32)),
            "has no valid tensor map at byte .* impossible",
        ),
        (
            lambda: move(TENSOR, (0, 0), box=[4, 2]),
            r"args\[0\]: is no valid tensor map: a row of its box has 8 bytes",
        ),
        (lambda: move(TENSOR, (0, 0), box=[4, 16], swizzle="32B"), "more than the swizzle's 32"),
        (lambda: move(TENSOR, (0, 0), box=[4]), "`box` needs 2 numbers"),
        (lambda: move(TENSOR, (0, 0), box=[4, 4], shape=[9, 8]), "reaches byte 288 of 'arg0', which has 256"),
        (
            lambda: move(TENSOR, (0, 0), box=[4, 4], shape=[8, 6]),
            r"strides of \[24\] bytes are not all multiples",
        ),
        (lambda: move(TENSOR, (0, 0), box=[4, 4], fill="nan"), "fills integers with NaN"),
        (lambda: move(TENSOR, (0, 0), box=[4, 4], swizle="32B"), "Did you mean 'swizzle'"),
        (lambda: start("stray", 0, grid=3, cluster=2), r"\[3, 1, 1\] blocks is not made of whole clusters"),
        (lambda: start("stray", 0, grid=32, cluster=32), "a cluster has 1 to 16 blocks"),
        (
            lambda: gpusim.launch("__global__ void k() {}", grid=2, block=1, cluster=2, arch="sm_80"),
            "need sm_90",
        ),
    ],
)
def test_mistakes_are_named(hopper, make, message):
    with pytest.raises(gpusim.GpusimError, match=message):
        make().outputs(hopper)
