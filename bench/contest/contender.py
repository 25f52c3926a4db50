"""A contender is a process that answers each line of input, whose words are parted by tabs, with a line.

It starts by giving its version. Any request may get the answer "failed".

    load ROW DTYPE FROM TO   reads input-N.npy and output-N.npy from one folder, does the work once, and writes
                             result-N.npy to the other: "ready", or "absent" if it has no such row
    time RUNS                does the work so many times, and waits for it: the seconds
    drop                     frees the row's data
"""

import contextlib
import subprocess
from dataclasses import dataclass, field


class ContenderError(Exception):
    pass


@dataclass
class Contender:
    name: str
    command: list[str]
    is_ours: bool = False
    is_checked: bool = True
    version: str = ""
    process: subprocess.Popen | None = field(default=None, repr=False)

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(self, request: str) -> str:
        line = self.process.stdout.readline().strip()
        if line in ("", "failed"):
            raise ContenderError(f"{self.name} failed to {request}")
        return line

    def send(self, *words: str) -> None:
        # A process that has ended shows when its answer is read.
        with contextlib.suppress(BrokenPipeError):
            print(*words, sep="\t", file=self.process.stdin, flush=True)

    def ask(self, *words: str) -> str:
        self.send(*words)
        return self.answer(words[0])

    def stop(self) -> None:
        self.process.communicate()
