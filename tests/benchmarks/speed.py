"""How fast the simulator is, with every check and the trace on.

    python -m tests.benchmarks.speed [--profile] [--skip-large]

Times are CPU times, the best of a few, so other work on the machine matters little. If torch and triton are installed,
Triton's interpreter does the same add. RMSNorm is timed beside the last release, which comes from git.
The exit status is 1 if a target is missed.
"""

import argparse
import cProfile
import importlib.util
import multiprocessing
import os
import pstats
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from tests.benchmarks import kernels
from tests.released import release

CORES, ROUNDS = 8, 9
TRITON_TARGET, SCALING_TARGET, MEMORY_TARGET, RELEASE_TARGET = 10, 12, 3, 2


def cpu_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def halves(n):
    """x, y and z for an add. The inputs repeat a short random stretch, so that no larger array is ever made."""
    stretches = np.random.default_rng(0).standard_normal((2, 2**16)).astype(np.float16)
    return np.resize(stretches[0], n), np.resize(stretches[1], n), np.zeros(n, np.float16)


def simulator_add(x, y, z, tile, cores=CORES):
    run = kernels.add[cores](x, y, z, z.size, tile, 2)
    assert run.ok
    return run


def numpy_add(x, y, z, tile):
    for start in range(0, z.size, tile):
        z[start : start + tile] = x[start : start + tile] + y[start : start + tile]


def triton_adder():
    """A function like `numpy_add` that uses Triton's interpreter, or None if that is not installed."""
    if not all(importlib.util.find_spec(name) for name in ("torch", "triton")):
        return None
    os.environ["TRITON_INTERPRET"] = "1"
    global tl  # the interpreter looks for the language among the kernel's globals
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x, y, z, n, tile: tl.constexpr):
        lanes = tl.program_id(0) * tile + tl.arange(0, tile)
        inside = lanes < n
        tl.store(z + lanes, tl.load(x + lanes, mask=inside) + tl.load(y + lanes, mask=inside), mask=inside)

    return lambda x, y, z, tile: kernel[(z.size // tile,)](*map(torch.from_numpy, (x, y, z)), z.size, tile)


def microseconds_per_tile(tile, *contenders):
    """The best time of each (adder, elements). They take turns, so that a slow spell of the machine hits all alike."""
    arrays, best = [halves(n) for _, n in contenders], [np.inf] * len(contenders)
    for _ in range(ROUNDS):
        for i, ((adder, n), (x, y, z)) in enumerate(zip(contenders, arrays, strict=True)):
            best[i] = min(best[i], 1e6 * cpu_seconds(partial(adder, x, y, z, tile), repeats=1) / (n // tile))
            assert np.array_equal(z, x + y)
    return best


def verdict(met):
    return "met" if met else "MISSED"


def compare_adds():
    triton_add, met = triton_adder(), True
    for power, tile in ((18, 256), (20, 4096)):
        adders = filter(None, (simulator_add, numpy_add, triton_add))
        ours, bare, *others = microseconds_per_tile(tile, *((adder, 2**power) for adder in adders))
        line = f"add, 2^{power} elements in tiles of {tile}: {ours:.0f} µs a tile; NumPy loop {bare:.0f} µs"
        for theirs in others:
            fast = theirs >= TRITON_TARGET * ours
            line += (
                f"; Triton {theirs:.0f} µs, {theirs / ours:.1f} times ours (target {TRITON_TARGET}: {verdict(fast)})"
            )
            met &= fast
        print(line if triton_add else f"{line}; Triton is not installed, so its target is not checked")
    return met


def scaling():
    small, large = microseconds_per_tile(256, (simulator_add, 2**18), (simulator_add, 10 * 2**18))
    large *= 10
    met = large <= SCALING_TARGET * small
    print(f"ten times the elements: {large / small:.1f} times the time (at most {SCALING_TARGET}: {verdict(met)})")
    return met


def strided_scaling():
    met = True
    for cores, step in ((8, 64), (8, 32), (48, 64)):
        best = {4096: np.inf, 40960: np.inf}
        for _ in range(5):
            for columns in best:
                x, _, z = halves(64 * columns)
                seconds = cpu_seconds(partial(kernels.copy_tiles[cores], x, z, columns, step), repeats=1)
                best[columns] = min(best[columns], seconds)
                assert step < 64 or np.array_equal(x, z)
        growth = best[40960] / best[4096]
        print(
            f"strided tiles {step} apart on {cores} cores, ten times the columns: {growth:.1f} times the time"
            f" (at most {SCALING_TARGET}: {verdict(growth <= SCALING_TARGET)})"
        )
        met &= growth <= SCALING_TARGET
    return met


RMS_NORM = """
import sys, time, zlib
import numpy as np
sys.path.append(".")
import kernels
rows, width = int(sys.argv[1]), 4096
x = np.resize(np.random.default_rng(0).standard_normal(2**18).astype(np.float16), rows * width)
z, start = np.zeros_like(x), time.process_time()
assert kernels.rms_norm[8](x, x[:width].copy(), z, rows, width).ok
print(time.process_time() - start, zlib.crc32(z))
"""


def rms_norm_beside_the_release(rows):
    """Each side runs in a process of its own. They take turns, and must give the same bits."""
    with tempfile.TemporaryDirectory() as folder:
        roots = [release.unpack(Path(folder)), release.ROOT] * 3
        printed = [release.python(root, "-c", RMS_NORM, rows, cwd=Path(__file__).parent).split() for root in roots]
    assert len({checksum for _, checksum in printed}) == 1
    before, now = (min(float(seconds) for seconds, _ in printed[side::2]) for side in (0, 1))
    met = before >= RELEASE_TARGET * now
    print(
        f"RMSNorm, {rows} x 4096: {now:.2f} s; {release.COMMIT} takes {before:.2f} s, {before / now:.1f} times ours"
        f" (target {RELEASE_TARGET}: {verdict(met)})"
    )
    return met


def peak_resident_bytes():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def large_add():
    """To be run in a process of its own, so that the peak is this launch's."""
    x, y, z = halves(8192 * 8192)
    start = time.process_time()
    run = simulator_add(x, y, z, 4096, cores=48)
    launched = time.process_time()
    estimate = run.time_us
    costed = time.process_time()
    peak, arrays = peak_resident_bytes(), 3 * z.nbytes
    assert np.array_equal(z, x + y)
    met = peak <= MEMORY_TARGET * arrays
    print(
        f"8192 x 8192 on 48 cores: {launched - start:.1f} s; the process peaks at {peak / 2**20:.0f} MiB,"
        f" {peak / arrays:.2f} times the arrays (at most {MEMORY_TARGET}: {verdict(met)})\n"
        f"its estimate of {estimate:.0f} µs takes {1e6 * (costed - launched) / len(run.trace.instructions):.1f} µs"
        f" for each of {len(run.trace.instructions):,} instructions",
        flush=True,
    )
    return met


def row_kernel(name, compute, rows=256, width=1024):
    x, _, z = halves(rows * width)
    seconds = cpu_seconds(lambda: kernels.by_rows[CORES](x, z, rows, width, 2, compute))
    print(f"{name}, {rows} rows of {width}: {1e3 * seconds:.0f} ms, {1e6 * seconds / rows:.0f} µs a row")


def import_seconds(module):
    code = f"import time; start = time.process_time(); import {module}; print(time.process_time() - start)"
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # idle BLAS threads would spin on the CPU clock
    return min(float(subprocess.check_output([sys.executable, "-c", code], env=one_thread)) for _ in range(5))


def profile():
    x, y, z = halves(2**18)
    with cProfile.Profile() as profiler:
        simulator_add(x, y, z, 256)
    pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(20)


def main():
    parser = argparse.ArgumentParser(description="Measure the simulator's speed.")
    parser.add_argument("--profile", action="store_true", help="only profile the add in tiles of 256")
    parser.add_argument("--skip-large", action="store_true", help="leave out the 8192 x 8192 add, and shorten RMSNorm")
    options = parser.parse_args()
    if options.profile:
        profile()
        return 0
    met = []
    if not options.skip_large:  # first, since a new process may start from its parent's peak
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            met.append(pool.apply(large_add))
    met += [
        scaling(),
        strided_scaling(),
        compare_adds(),
        rms_norm_beside_the_release(256 if options.skip_large else 4096),
    ]
    row_kernel("softmax", kernels.softmax_row)
    row_kernel("LayerNorm", kernels.layer_norm_row)
    ours, needed, bare = map(import_seconds, ("ascendsim", "ml_dtypes", "numpy"))
    print(
        f"import ascendsim: {1e3 * ours:.0f} ms, {ours / bare:.1f} times import numpy ({1e3 * bare:.0f} ms);"
        f" ml_dtypes, which bfloat16 needs, takes {1e3 * needed:.0f} ms with numpy"
    )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
