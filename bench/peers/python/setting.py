"""What bench/runner/lineup.lua tells every contender through the environment."""

import os

DEVICE_NAME = os.environ.get("BENCH_DEVICE", "")
ON_GPU = os.environ.get("BENCH_KIND") == "gpu"
IS_FAST = bool(os.environ.get("FAST"))


def add_to_environment(name: str, text: str) -> None:
    os.environ[name] = f"{os.environ.get(name, '')} {text}".strip()
