"""One row: every contender's result is checked, and then they are timed in turns."""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy
import with_numpy
from contender import Contender, ContenderError
from works import Arrays, Work

ROUNDS = 7
TURN_SECONDS = 0.08
# Threads spin for a while after their work, which would slow the next contender.
PAUSE_SECONDS = 0.03
# A contender that has used this long sits out the remaining rounds, once it has a few samples.
PATIENCE_SECONDS, FEWEST_SAMPLES = 1.5, 3


class WrongResultError(Exception):
    pass


@dataclass
class Outcome:
    work: Work
    dtype: str
    size: int
    bytes_moved: int
    operations: float | None
    samples: dict[str, list[float]]

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name])


def reference(work: Work, inputs: Arrays, outputs: Arrays) -> Arrays:
    inputs, outputs = (
        [one.astype(float if one.dtype.kind == "f" else one.dtype) for one in side] for side in (inputs, outputs)
    )
    return [
        numpy.asarray(result)
        for result in getattr(with_numpy, work.name)(numpy.float64, *inputs, *outputs)() or outputs
    ]


def check(work: Work, dtype: str, size: int, expected: Arrays, folder: Path, name: str) -> None:
    tolerance = work.tolerance * (1e-6 if dtype == "float64" else 1)
    if work.is_random:
        tolerance = 15 / size**0.5  # about six standard errors of the difference
    for index, wanted in enumerate(expected, 1):
        path = folder / f"result-{index}.npy"
        result = numpy.load(path).ravel()
        path.unlink()
        if result.size != wanted.size:
            raise WrongResultError(f"{name} gives {result.size} elements in {work.name}, not {wanted.size}")
        is_close = numpy.abs(result - wanted.ravel().astype(float)) <= tolerance * numpy.abs(wanted).max()
        wrong = result.size - numpy.count_nonzero(is_close)
        if wrong > work.outliers * result.size:
            raise WrongResultError(
                f"{name} has {wrong} of {result.size} wrong in result {index} of {work.name}, {dtype}"
            )


def take_turn(contender: Contender) -> tuple[list[float], float]:
    """The first run wakes the threads and fills the caches, so it only counts if it is long."""
    time.sleep(PAUSE_SECONDS)
    seconds = [float(contender.ask("time"))]
    while seconds[0] < 4 * TURN_SECONDS and (len(seconds) < 2 or sum(seconds) < TURN_SECONDS):
        seconds.append(float(contender.ask("time")))
    return seconds[1:] or seconds, sum(seconds)


def time_in_turns(contenders: list[Contender]) -> dict[str, list[float]]:
    samples, spent = {one.name: [] for one in contenders}, {one.name: 0.0 for one in contenders}
    for number in range(ROUNDS):
        first = number % len(contenders)
        for one in contenders[first:] + contenders[:first]:
            if spent[one.name] < PATIENCE_SECONDS or len(samples[one.name]) < FEWEST_SAMPLES:
                seconds, elapsed = take_turn(one)
                samples[one.name] += seconds
                spent[one.name] += elapsed
    return samples


def load(contender: Contender, work: Work, dtype: str, folder: str) -> bool:
    try:
        return contender.ask("load", work.name, dtype, folder) == "ready"
    except ContenderError as error:
        if contender.is_ours:
            raise
        print(f"NOT COMPARED: {error}")
        return False


def run(work: Work, dtype: str, size: int, contenders: list[Contender], is_timed: bool) -> Outcome:
    inputs, outputs = work.data(size, numpy.float64 if dtype == "float64" else numpy.float32)
    expected, ready = reference(work, inputs, outputs), []
    with tempfile.TemporaryDirectory() as folder:
        for kind, arrays in (("input", inputs), ("output", outputs)):
            for index, array in enumerate(arrays, 1):
                numpy.save(f"{folder}/{kind}-{index}.npy", array)
        for contender in contenders:
            # NumPy's `peak` is a closed form, and library calls have no checks to turn off.
            is_left_out = (
                contender.name == "NumPy" if work.name == "peak" else work.is_library_call and not contender.is_checked
            )
            if not is_left_out and load(contender, work, dtype, folder):
                check(work, dtype, size, expected, Path(folder), contender.name)
                ready.append(contender)
    samples = time_in_turns(ready) if is_timed and ready else {one.name: [float(one.ask("time"))] for one in ready}
    for contender in ready:
        contender.ask("drop")
    moved = (
        sum(array.nbytes for array in inputs) + sum(result.size for result in expected) * numpy.dtype(dtype).itemsize
    )
    return Outcome(work, dtype, size, moved, work.operations and work.operations(size, expected), samples)
