"""Run the corpus on a GPU and save its inputs and results, which the emulator must then reproduce.

python record.py build FOLDER    compiles the corpus for sm_90 (needs gpusim)
python record.py run FOLDER      runs those cubins and writes FOLDER/h100.npz (needs cuda-bindings)
"""

import json
import sys
from pathlib import Path

import numpy as np

THREADS = 128
SPECIAL_FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    -1.5,
    np.inf,
    -np.inf,
    np.nan,
    2.0**31,
    -(2.0**31),
    2.0**63,
    65520.0,
]


def operands(rng, specials, randoms):
    """Three rows: pairs of special values, then special against random ones, then random ones."""
    rows = randoms.reshape(3, THREADS).copy()
    specials = np.array(specials, rows.dtype)
    rows[0, :48] = np.resize(specials, 48)
    rows[1, :32] = rng.choice(specials, 32)
    rows[1, :2] = specials[1::-1]
    rows[2, :24] = rng.choice(specials, 24)
    rows[1, 48:52] = rows[0, 48:52]
    return rows


def floats(rng, dtype, widest):
    limits = np.finfo(dtype)
    exponents = np.where(rng.random(3 * THREADS) < 0.2, widest, 3) * rng.uniform(-1, 1, 3 * THREADS)
    extremes = [limits.max, limits.tiny, limits.smallest_subnormal, -limits.tiny / 3]
    with np.errstate(over="ignore"):
        randoms = (rng.standard_normal(3 * THREADS) * 2.0**exponents).astype(dtype)
        return operands(rng, SPECIAL_FLOATS + extremes, randoms)


def integers(rng, dtype):
    top = int(np.iinfo(dtype).max)
    randoms = rng.integers(0, top, 3 * THREADS, dtype, endpoint=True)
    randoms[::3] >>= rng.integers(0, top.bit_length(), THREADS, dtype)
    return operands(
        rng, [0, 1, 2, 31, 32, 255, 0x8000, 0xFFFFFFFF, top, top - 1, top // 2, top // 2 + 1], randoms
    )


def make_inputs():
    """The bytes of `Inputs` in corpus.cuh."""
    rng = np.random.default_rng(0)
    halves = np.stack([floats(rng, np.float16, 14), floats(rng, np.float16, 14)[:, ::-1]], axis=2)
    bfloats = np.stack([floats(rng, np.float32, 120), floats(rng, np.float32, 120)[:, ::-1]], axis=2)
    fields = [integers(rng, np.uint64), floats(rng, np.float64, 1000), integers(rng, np.uint32)]
    fields += [floats(rng, np.float32, 120), halves, (bfloats.view(np.uint32) >> 16).astype(np.uint16)]
    return np.frombuffer(b"".join(field.tobytes() for field in fields), np.uint8)


def build(folder):
    from gpusim.emulator.compiler import Source, compile_source
    from gpusim.emulator.cubin import Cubin

    kernels = {}
    for path in sorted(Path(__file__).resolve().parent.glob("*.cu")):
        image = compile_source(Source(path.read_text(), path.name, (path.parent,)), 90).image
        (folder / f"{path.stem}.cubin").write_bytes(image)
        kernels[path.stem] = sorted(Cubin(image, path.name).entries)
    (folder / "kernels.json").write_text(json.dumps(kernels))


def run(folder):
    from cuda.bindings import driver

    def call(function, *args):
        status, *results = function(*args)
        if status != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"{function.__name__}: {status.name}")
        return results[0] if results else None

    call(driver.cuInit, 0)
    call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, call(driver.cuDeviceGet, 0)))
    inputs = make_inputs()
    results = {"inputs": inputs}
    addresses = np.array([int(call(driver.cuMemAlloc, 1 << 16)) for _ in range(2)], np.uint64)
    arguments = np.array([addresses.ctypes.data, addresses.ctypes.data + 8], np.uint64)
    call(driver.cuMemcpyHtoD, int(addresses[0]), inputs.ctypes.data, inputs.nbytes)
    for name, kernels in json.loads((folder / "kernels.json").read_text()).items():
        module = call(driver.cuModuleLoad, bytes(folder / f"{name}.cubin"))
        for kernel in kernels:
            out = results[f"{name}.{kernel}"] = np.zeros((8, THREADS), np.uint64)
            call(driver.cuMemsetD8, int(addresses[1]), 0, out.nbytes)
            function = call(driver.cuModuleGetFunction, module, kernel.encode())
            call(
                driver.cuLaunchCooperativeKernel, function, 2, 1, 1, 64, 1, 1, 1024, 0, arguments.ctypes.data
            )
            call(driver.cuMemcpyDtoH, out.ctypes.data, int(addresses[1]), out.nbytes)
    np.savez_compressed(folder / "h100.npz", **results)


if __name__ == "__main__":
    {"build": build, "run": run}[sys.argv[1]](Path(sys.argv[2]))
