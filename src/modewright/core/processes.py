"""Work on several cores: on threads, and in child processes that answer over their streams.

A child is a fresh interpreter that never imports the user's main script, so notebooks and scripts
with no `__main__` guard work. `multiprocessing` would need that guard, and its pools cannot say
which piece of work killed a process.
"""

import ctypes
import gc
import io
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any, NoReturn, TypeVar
from weakref import WeakSet

T = TypeVar("T")
R = TypeVar("R")
Send = Callable[[Any], None]

# Seconds for a child to close what it holds, which may be a simulator or a window: when it is
# dismissed, and when its parent has died.
_GRACE, _ORPHANS_GRACE = 5.0, 0.5
# What a pipe raises once the other end has gone.
_GONE = (OSError, ValueError, EOFError, pickle.UnpicklingError)
# Windows' JobObjectExtendedLimitInformation and JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE.
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000

# Their closing tells of a death, so a process that a game forks must not hold them open.
_pipes: WeakSet[IO[bytes]] = WeakSet()
# One for each thread that waits for more work, which it does for this long.
_idle_inboxes: list[queue.SimpleQueue[Any]] = []
_IDLE_SECONDS = 1.0


def _let_go_of_pipes() -> None:
    with open(os.devnull, "wb") as nothing:  # noqa: PTH123
        for pipe in _pipes:
            if not pipe.closed:
                os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go_of_pipes)
    os.register_at_fork(after_in_child=_idle_inboxes.clear)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_threads(workers: Sequence[Callable[[T], R]], items: Sequence[T]) -> list[R]:
    """Each item's result from whichever of the `workers` is free. Each has a daemon thread.

    The caller only waits, and nothing is joined at exit, so Ctrl-C works even while a game's step
    loops for ever. `ThreadPoolExecutor` would hang there.
    """
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    waiting = deque(enumerate(items))

    def drain(work: Callable[[T], R]) -> None:
        with suppress(IndexError):
            while not errors:
                index, item = waiting.popleft()
                try:
                    results[index] = work(item)
                except BaseException as error:
                    errors[index] = error

    finished, busy = queue.SimpleQueue[None](), min(len(workers), len(items))
    try:
        for work in workers[:busy]:
            _idle_thread().put((partial(drain, work), finished))
        while busy:
            # With a timeout, because an untimed wait cannot be interrupted on Windows.
            with suppress(queue.Empty):
                finished.get(timeout=0.1)
                busy -= 1
    finally:
        waiting.clear()
    if errors:
        raise errors[min(errors)]
    return results


def _idle_thread() -> queue.SimpleQueue[Any]:
    """The inbox of one. Starting a thread takes as long as a generation of short trials."""
    with suppress(IndexError):
        return _idle_inboxes.pop()
    inbox = queue.SimpleQueue[Any]()
    threading.Thread(target=_work_until_idle, args=[inbox], daemon=True).start()
    return inbox


def _work_until_idle(inbox: queue.SimpleQueue[Any]) -> None:
    while True:
        try:
            job, finished = inbox.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            # If it is not there, someone has just taken it, and a job is on its way.
            with suppress(ValueError):
                return _idle_inboxes.remove(inbox)
        else:
            job()
            del job
            _idle_inboxes.append(inbox)
            finished.put(None)


class Child:
    """A process that runs `service(requests, reply)`, named as `module:function`, until ended."""

    def __init__(self, service: str) -> None:
        start = (
            f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; "
            f"serve({service!r})"
        )
        ends = os.pipe() if sys.platform == "linux" else ()
        self._lifeline = [io.FileIO(end, mode) for end, mode in zip(ends, "rw")]
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            pass_fds=ends[:1],
            # Out of reach of Ctrl-C, which is for the parent to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._is_idle = False
        _pipes.update([self._requests, *self._lifeline])
        self._attach_lifeline()

    def send(self, request: Any) -> None:
        """Follow with `answer`, which also tells if the child has died."""
        self._is_idle, message = False, _encoded(request)
        with suppress(*_GONE):
            _write(self._requests, message)

    def answer(self, on_news: Callable[[Any], None]) -> Any:
        """Numbers that come before the answer are news of how the work goes."""
        while isinstance(reply := self._receive(), int | float):
            on_news(reply)
        self._is_idle = True
        return reply

    def dismiss(self) -> None:
        """Tell an idle child to leave, and kill any other. Follow with `wait`."""
        if not self._is_idle:
            self._kill()
        with suppress(*_GONE), self._requests:
            _write(self._requests, _encoded(None))

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE)
        self._kill()
        self._process.wait()
        for end in self._lifeline:
            end.close()
        if self._is_idle:
            self._replies.close()

    def _kill(self) -> None:
        """With all that it has started, since it gets no chance to close that."""
        if sys.platform == "win32":
            self._process.kill()  # Its job object ends the rest.
        elif self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _receive(self) -> Any:
        try:
            return pickle.load(self._replies)
        except _GONE:
            self._replies.close()
            self._kill()
            raise ChildDied(self._process.wait()) from None

    def _attach_lifeline(self) -> None:
        """On Linux, the pipe's closing kills the child's group, even inside C code."""
        if sys.platform == "linux":
            import fcntl

            fcntl.fcntl(self._lifeline[0], fcntl.F_SETOWN, -self._process.pid)
            fcntl.fcntl(self._lifeline[0], fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(self._lifeline[0], fcntl.F_SETFL, os.O_ASYNC)


class ChildDied(Exception):
    """Its text says how, to follow the word `died`."""

    def __init__(self, code: int) -> None:
        how = f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"
        super().__init__(
            f"({how}). The game crashed or left the interpreter, or the system ended it, as it "
            "does when memory runs out."
        )


def end_all(children: Sequence[Child]) -> None:
    for child in children:
        child.dismiss()
    for child in children:
        child.wait()


def serve(service: str) -> NoReturn:
    """A child's life. It ends when its parent sends None, or dies."""
    import faulthandler

    faulthandler.enable()
    if sys.platform == "win32":
        _join_a_job(ctypes.WinDLL("kernel32"))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _pipes.add(replies)
    # A game may print or read, and must not do so on these pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    # Imports make many objects and no garbage.
    gc.disable()
    function = pkgutil.resolve_name(service)
    gc.freeze()
    gc.enable()
    with suppress(BrokenPipeError):
        function(iter(inbox.get, None), lambda message: _write(replies, _encoded(message)))
    # Tidying up the interpreter takes longer than the parent should wait.
    os._exit(0)


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, in which only the flags are set."""

    _fields_ = [
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("other_limits_and_counters", ctypes.c_uint64 * 15),
    ]


def _join_a_job(kernel32: Any) -> None:
    """Have Windows end all that this process starts, whenever and however this process ends.

    It holds the only handle of the job, which closes with it. If its parent made the job instead,
    a process could start before the child had been put in.
    """
    kernel32.CreateJobObjectW.restype = kernel32.GetCurrentProcess.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
    limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
    if not (
        kernel32.SetInformationJobObject(
            job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        and kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))
    ):
        print(
            "Windows refused a job object, so what a worker starts may outlive it.", file=sys.stderr
        )


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    try:
        grace = _ORPHANS_GRACE
        with suppress(EOFError, pickle.UnpicklingError):
            while (request := pickle.load(requests)) is not None:
                inbox.put(request)
            grace = _GRACE
        inbox.put(None)
        time.sleep(grace)
    finally:
        os._exit(0)


def _encoded(message: Any) -> bytes:
    return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()
