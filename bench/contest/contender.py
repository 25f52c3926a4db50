"""A contender is a process that answers each line of input, whose words are parted by tabs, with a line.

It starts by giving its version. Any request may get the answer "failed".

    load ROW DTYPE FOLDER   reads input-N.npy and output-N.npy, does the work once, and writes result-N.npy:
                            "ready", or "absent" if it has no such row
    time                    does the work again, and waits for it: the seconds
    drop                    frees the row's data
"""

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
        self.version = self.answer("start")

    def answer(self, request: str) -> str:
        line = self.process.stdout.readline().strip()
        if line in ("", "failed"):
            raise ContenderError(f"{self.name} failed to {request}")
        return line

    def ask(self, *words: str) -> str:
        try:
            print(*words, sep="\t", file=self.process.stdin, flush=True)
        except BrokenPipeError:
            raise ContenderError(f"{self.name} has ended") from None
        return self.answer(" ".join(words[:3]))

    def stop(self) -> None:
        self.process.communicate()
