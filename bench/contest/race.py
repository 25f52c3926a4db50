"""One row: every contender's result is checked, and then they are timed in turns."""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy
import with_numpy
from contender import Contender, ContenderError
from works import COPY, Arrays, Work

ROUNDS = 7
# Noise decides between close contenders, so those within this factor of the fastest go on for more rounds.
CLOSE_FACTOR, CLOSE_ROUNDS = 1.6, 12
# A contender that has used this long sits out the remaining rounds, once it has a few samples.
PATIENCE_SECONDS, FEWEST_SAMPLES = 1.5, 3


@dataclass(frozen=True)
class Pace:
    turn_seconds: float
    pause_seconds: float
    runs: int  # in a sample, which waits only for the last


# Threads spin for a while after their work, which would slow the next contender.
CPU_PACE = Pace(0.08, 0.03, 1)
# A wait takes a tenth as long as the shortest rows.
GPU_PACE = Pace(0.005, 0, 4)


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
    copy_rate: float | None = None  # in bytes a second, of a copy that took turns with the row

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name])


@dataclass
class Yardstick:
    """A contender that only ever copies. A shared machine's memory changes speed from one row to the next."""

    contender: Contender
    bytes_moved: int


def reference(work: Work, inputs: Arrays, outputs: Arrays) -> Arrays:
    xp = with_numpy.xp
    inputs, outputs = (
        [xp.asarray(one).astype(float if one.dtype.kind == "f" else one.dtype) for one in side]
        for side in (inputs, outputs)
    )
    return [xp.asarray(one) for one in getattr(with_numpy, work.name)(numpy.float64, *inputs, *outputs)() or outputs]


def check(work: Work, dtype: str, size: int, expected: Arrays, folder: Path, name: str) -> None:
    tolerance = work.tolerance * (1e-6 if dtype == "float64" else 1)
    if work.is_random:
        tolerance = 15 / size**0.5  # about six standard errors of the difference
    for index, wanted in enumerate(expected, 1):
        path = folder / f"result-{index}.npy"
        result = with_numpy.xp.asarray(numpy.load(path, mmap_mode="r")).ravel()
        path.unlink()
        if result.size != wanted.size:
            raise WrongResultError(f"{name} gives {result.size} elements in {work.name}, not {wanted.size}")
        wrong = result.size - int((abs(result - wanted.ravel().astype(float)) <= tolerance * abs(wanted).max()).sum())
        if wrong > work.outliers * result.size:
            raise WrongResultError(
                f"{name} has {wrong} of {result.size} wrong in result {index} of {work.name}, {dtype}"
            )


def take_turn(contender: Contender, pace: Pace) -> tuple[list[float], float]:
    """The first sample wakes the threads and fills the caches, so it only counts if it is long."""
    time.sleep(pace.pause_seconds)
    seconds = [float(contender.ask("time", str(pace.runs)))]
    while seconds[0] < 4 * pace.turn_seconds and (len(seconds) < 2 or sum(seconds) < pace.turn_seconds):
        seconds.append(float(contender.ask("time", str(pace.runs))))
    return [one / pace.runs for one in seconds[1:] or seconds], sum(seconds)


def time_in_turns(contenders: list[Contender], pace: Pace, rounds: int) -> dict[str, list[float]]:
    samples, spent = {one.name: [] for one in contenders}, {one.name: 0.0 for one in contenders}
    for number in range(rounds):
        first = number % len(contenders)
        for one in contenders[first:] + contenders[:first]:
            if spent[one.name] < PATIENCE_SECONDS * rounds / ROUNDS or len(samples[one.name]) < FEWEST_SAMPLES:
                seconds, elapsed = take_turn(one, pace)
                samples[one.name] += seconds
                spent[one.name] += elapsed
    return samples


def time_closely(contenders: list[Contender], beside: list[Contender], pace: Pace) -> dict[str, list[float]]:
    samples = time_in_turns(contenders + beside, pace, ROUNDS)
    medians = {one.name: statistics.median(samples[one.name]) for one in contenders}
    close = [one for one in contenders if one.is_ours or medians[one.name] < CLOSE_FACTOR * min(medians.values())]
    for name, seconds in time_in_turns(close + beside, pace, CLOSE_ROUNDS).items():
        samples[name] += seconds
    return samples


def takes_part(contender: Contender, work: Work) -> bool:
    """NumPy's `peak` is a closed form, and library calls have no checks to turn off."""
    if work.name == "peak":
        return contender.name != "NumPy"
    return contender.is_checked or not work.is_library_call


def enter(contenders: list[Contender], work: Work, dtype: str, size: int, data: tuple[Arrays, Arrays]):
    """All build their kernels at once. Gives those whose results are right, and the reference."""
    ready = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, arrays in zip(("input", "output"), data, strict=True):
            for index, array in enumerate(arrays, 1):
                numpy.save(f"{folder}/{kind}-{index}.npy", array)
        results = [Path(tempfile.mkdtemp(dir=folder)) for _ in contenders]
        for contender, own in zip(contenders, results, strict=True):
            contender.send("load", work.name, dtype, folder, str(own))
        expected = reference(work, *data)
        for contender, own in zip(contenders, results, strict=True):
            try:
                if contender.answer(f"load {work.name} {dtype}") == "ready":
                    check(work, dtype, size, expected, own, contender.name)
                    ready.append(contender)
            except (ContenderError, WrongResultError) as error:
                if contender.is_ours:
                    raise
                print(f"NOT COMPARED: {error}")
    return ready, expected


def make_yardstick(copier: Contender, copy: Outcome) -> Yardstick:
    enter([copier], COPY, copy.dtype, copy.size, COPY.data(copy.size, numpy.float32))
    return Yardstick(copier, copy.bytes_moved)


def run(
    work: Work,
    dtype: str,
    size: int,
    contenders: list[Contender],
    pace: Pace | None,
    yardstick: Yardstick | None = None,
) -> Outcome:
    """Without a pace, each contender is timed just once."""
    inputs, _ = data = work.data(size, numpy.float64 if dtype == "float64" else numpy.float32)
    ready, expected = enter([one for one in contenders if takes_part(one, work)], work, dtype, size, data)
    beside = [yardstick.contender] if yardstick and not work.operations else []
    if pace and ready:
        samples = time_closely(ready, beside, pace)
    else:
        samples = {one.name: [float(one.ask("time", "1"))] for one in ready + beside}
    copy_rate = yardstick.bytes_moved / statistics.median(samples.pop(beside[0].name)) if beside else None
    for contender in ready:
        contender.send("drop")
    for contender in ready:
        contender.answer("drop")
    moved = (
        sum(array.nbytes for array in inputs) + sum(result.size for result in expected) * numpy.dtype(dtype).itemsize
    )
    operations = work.operations and float(work.operations(size, expected))
    return Outcome(work, dtype, size, moved, operations, samples, copy_rate)
