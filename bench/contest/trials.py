"""Two further trials: how the time grows with the size, and how long a whole short process takes."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import race
import report
import works
from contender import Contender

NAMES = ["scaling", "startup"]

SCALED = {
    "saxpy": 1,
    "blackscholes": 1,
    "stencil2d": 2,
    "stencil3d": 3,
    "histogram": 1,
    "total": 1,
    "scan": 1,
    "sort": 1,
}
# On a CPU. In float32, one array of this many is larger than the cache.
SCALED_ELEMENTS = 10**7

ONE_LINER = 'print(require("gpu").run_on_gpu({{1, 2}, {3, 4}}, function(v) return v * v end)[2][2])'
NUMBA = """
import numba, numpy
@numba.njit(parallel=True, cache=True)
def square(values):
    return values * values
print(square(numpy.array([[1, 2], [3, 4]]))[1, 1])
"""
NUMBA_CUDA = """
import numpy
from numba import cuda
@cuda.jit(cache=True)
def square(values):
    i, j = cuda.grid(2)
    values[i, j] *= values[i, j]
values = numpy.array([[1, 2], [3, 4]])
square[1, (2, 2)](values)
print(values[1, 1])
"""
TAICHI = """
import numpy, taichi as ti
ti.init(ti.{arch}, offline_cache=True)
@ti.kernel
def square(values: ti.types.ndarray()):
    for i, j in values:
        values[i, j] *= values[i, j]
values = numpy.array([[1, 2], [3, 4]], numpy.int32)
square(values)
print(values[1, 1])
"""
CPU_PEERS = {"Numba": NUMBA, "Taichi": TAICHI.format(arch="cpu")}
GPU_PEERS = {"Numba": NUMBA_CUDA, "Taichi": TAICHI.format(arch="gpu")}


def scaling(ours: list[Contender], pace: race.Pace) -> list[report.Target]:
    print("\nscaling: ten times the elements, in times the time")
    worst, elements = {one.name: (0.0, "") for one in ours}, SCALED_ELEMENTS * (2 if pace is race.GPU_PACE else 1)
    for work in works.WORKS:
        if work.name in SCALED:
            rank = SCALED[work.name]
            few, many = (race.run(work, "float32", round((n * elements) ** (1 / rank)), ours, pace) for n in (1, 10))
            growth = {
                name: many.median(name) / few.median(name) * 10 / (many.size / few.size) ** rank for name in worst
            }
            print(f"  {work.name:14}" + "".join(f"  {name}: {growth[name]:.1f}" for name in growth))
            worst = {name: max(worst[name], (growth[name], work.name)) for name in worst}
    figures = {name: (f"{growth:.1f}, in `{row}`", growth <= 12) for name, (growth, row) in worst.items()}
    return [report.Target("ten times the elements: at most 12 times the time", figures)]


def time_process(command: list[str]) -> float:
    started = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=False)
    if output.stdout.split()[-1:] not in (["16"], ["16.0"]):
        raise race.WrongResultError(f"{' '.join(command)} gives: {output.stdout}{output.stderr}")
    return time.perf_counter() - started


def startup(contenders: list[Contender], on_gpu: bool) -> list[report.Target]:
    print("\nstartup: a process that squares four numbers, with every cache warm")
    ours = {one.name: [*one.command[:2], "-e", ONE_LINER] for one in contenders if one.is_ours}
    commands, peers = dict(ours), GPU_PEERS if on_gpu else CPU_PEERS
    with tempfile.TemporaryDirectory() as folder:
        for name in (one.name for one in contenders if one.name in peers):
            script = Path(folder) / f"square_in_{name}.py"
            script.write_text(peers[name])
            commands[name] = [sys.executable, str(script)]
        rounds = [
            {name: time_process(command) for name, command in commands.items()} for _ in range(4 if on_gpu else 10)
        ][1:]
    seconds = {name: statistics.median(one[name] for one in rounds) for name in commands}
    print("".join(f"  {name}: {1e3 * seconds[name]:.0f} ms" for name in seconds))
    targets = []
    for peer in (name for name in commands if name in peers):
        shares = {name: seconds[name] / seconds[peer] for name in ours}
        figures = {name: (f"{shares[name]:.2f}, at {1e3 * seconds[name]:.0f} ms", shares[name] <= 0.1) for name in ours}
        targets.append(report.Target(f"a whole one-liner: at most 0.1 of {peer}'s time", figures))
    return targets


def run(rows: list[str], contenders: list[Contender], pace: race.Pace) -> list[report.Target]:
    checked = [one for one in contenders if one.is_checked]
    targets = scaling([one for one in checked if one.is_ours], pace) if "scaling" in rows else []
    return targets + (startup(checked, pace is race.GPU_PACE) if "startup" in rows else [])
