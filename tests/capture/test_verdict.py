import ml_dtypes
import numpy as np
import pytest

from gpusim.runtime.capture.verdict import Match, compare, floats_of


def match(real, emulated, dtype, *mnemonics):
    there, here = (np.array(each, dtype).view(np.uint8) for each in (real, emulated))
    return compare(0, np.zeros_like(there), there, here, floats_of(mnemonics)).match


@pytest.mark.parametrize(
    ("dtype", "mnemonic", "rounding", "fault"),
    [
        (np.float64, "DFMA", 2**-50, 2**-30),
        (np.float32, "FFMA", 2**-21, 2**-10),
        (np.float16, "F2FP.F16.F32.PACK_AB", 2**-10, 2**-5),
        (ml_dtypes.bfloat16, "F2FP.BF16.F32.PACK_AB", 2**-7, 2**-3),
    ],
)
def test_rounding_is_told_from_a_fault(dtype, mnemonic, rounding, fault):
    assert match([1, 1], [1, 1], dtype, mnemonic) is Match.EXACT
    assert match([1, 1], [1, 1 + rounding], dtype, mnemonic) is Match.CLOSE
    assert match([1, 1], [1, 1 + fault], dtype, mnemonic) is Match.DIFFERENT
    assert match([1, 1], [1, np.nan], dtype, mnemonic) is Match.DIFFERENT
    assert match([1, np.inf], [1, 2], dtype, mnemonic) is Match.DIFFERENT


def test_a_sum_that_cancels_is_judged_by_its_neighbours():
    assert match([100, 1e-6], [100, -1e-6], np.float32, "FADD") is Match.CLOSE
    assert match([1e-6, 1e-6], [1e-6, -1e-6], np.float32, "FADD") is Match.DIFFERENT


def test_so_it_is_where_the_gpu_wrote_what_was_there_already():
    real, emulated = (np.array([100, each], np.float32).view(np.uint8) for each in (1e-6, -1e-6))
    assert compare(0, real, real, emulated, floats_of(["FADD"])).match is Match.CLOSE


def test_a_few_of_attentions_sums_may_show_a_narrow_terms_rounding():
    attention = "MUFU.EX2", "F2FP.F16.F32.PACK_AB", "HMMA.16816.F32"
    off = 1 + 2**-10 + 2**-14
    assert match([1, 1, 1, 1], [1, 1, 1, off], np.float32, *attention) is Match.CLOSE
    assert match([1, 1, 1, 1], [1, 1, off, off], np.float32, *attention) is Match.DIFFERENT
    assert match([1, 1, 1, 1], [1, 1, 1, 1.01], np.float32, *attention) is Match.DIFFERENT
    assert match([1, 1, 1, 1], [1, 1, 1, off], np.float32, *attention[1:]) is Match.DIFFERENT


def test_integers_must_be_equal():
    assert match([1 << 30], [(1 << 30) + 1], np.int32, "IADD3", "HFMA2.MMA") is Match.DIFFERENT
    assert match([5_000_000], [5_000_001], np.int32, "FFMA") is Match.DIFFERENT
