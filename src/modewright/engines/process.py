"""A program that cannot outlive this one, and what it prints."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from modewright.core.processes import Child, ChildDied, Send, end_all

SUCCESS = "ended with exit code 0"

_KEPT_BYTES, _SHOWN_LINES = 4000, 20
_LARGEST_LOG = 2**24


class Process:
    """It runs under a `Child`, which ends with all that it has started however this process ends.

    Its output goes to a file rather than a pipe, so that all it printed before sending a message
    can be read as soon as the message has come. If it is `shown`, the output goes to the terminal.
    """

    def __init__(
        self, words: Sequence[str], folder: Path, variables: Mapping[str, str], shown: bool = False
    ) -> None:
        # How it ended, to follow its name.
        self.ending: str | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="modewright-", ignore_cleanup_errors=True)
        path = Path(self._folder.name, "output")
        self._log, self._tail, self._is_shown = path.open("w+b", buffering=0), b"", shown
        self._child = Child(f"{__name__}:supervise")
        self._child.send((words, folder, variables, None if shown else path))
        self._waiter = threading.Thread(target=self._await_ending, daemon=True)
        self._waiter.start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended by then."""
        self._waiter.join(seconds)
        return self.ending is not None

    def has_printed(self, texts: Sequence[str]) -> str | None:
        """The first of `texts` that it has printed. `output` then begins at that line."""
        self._tail += self._log.read()
        if self._log.tell() > _LARGEST_LOG:
            self._log.truncate(self._log.seek(0))
        for text in sorted(texts, key=lambda each: self._tail.find(each.encode())):
            if (at := self._tail.find(text.encode())) >= 0:
                rest = self._tail[self._tail.rfind(b"\n", 0, at) + 1 :]
                self._tail = b"\n".join(rest[:_KEPT_BYTES].split(b"\n")[:_SHOWN_LINES])
                return text
        self._tail = self._tail[-_KEPT_BYTES:]
        return None

    def output(self, errors: Sequence[str] = ()) -> str:
        """Its last lines, or those from the first of `errors` on, to follow a sentence."""
        if self._is_shown:
            return ""
        self.has_printed(errors)
        text = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", self._tail.decode(errors="replace"))
        lines = text.expandtabs(4).strip().splitlines()[-_SHOWN_LINES:]
        safe = ("".join(each if each.isprintable() else "?" for each in line) for line in lines)
        return "\n  ".join([" Its last output:", *safe]) if lines else " It printed nothing."

    def close(self) -> None:
        end_all([self._child])
        self._log.close()
        self._folder.cleanup()

    def _await_ending(self) -> None:
        ending = "was killed"
        with suppress(ChildDied):
            ending = self._child.answer(print)
        self.ending = ending


def supervise(requests: Iterator[Any], reply: Send) -> None:
    """A child's life: run one command, and say how it ended."""
    words, folder, variables, log = next(requests)
    output = log and log.open("ab")
    if sys.platform == "linux" and log and os.sched_getscheduler(0) == os.SCHED_OTHER:
        # Or else, woken by a request, it would take the core from which the next is to be sent.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        process = subprocess.Popen(
            words, cwd=folder, env=os.environ | variables, stdout=output, stderr=output
        )
    except (OSError, ValueError) as error:
        reply(f"could not be started: {error}")
        return

    def report() -> None:
        code = process.wait()
        reply(f"ended with exit code {code}" if code >= 0 else f"was ended by signal {-code}")

    threading.Thread(target=report, daemon=True).start()
    next(requests, None)
    process.kill()
