"""Runs one peer's work whenever bench/python.lua asks, and times it.

    serve.py MODULE ARGUMENT...

The module's `prepare` takes the arguments, as strings, and gives a dictionary of functions without parameters. Each
line of input names one. The answer is a line with its seconds and its result: a number, or the sum of an array.
"""

import importlib
import sys
import time
import traceback

import numpy


def answer(work):
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    return f"{seconds!r} {float(numpy.sum(result, dtype=numpy.float64))!r}"


def main():
    works = importlib.import_module(sys.argv[1]).prepare(*sys.argv[2:])
    print("ready", flush=True)
    for line in sys.stdin:
        try:
            print(answer(works[line.strip()]), flush=True)
        except Exception:
            # Ending here would kill the caller with SIGPIPE at its next request.
            traceback.print_exc()
            print("failed", flush=True)


main()
