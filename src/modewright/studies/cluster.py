"""A study's runs on Dask distributed. Each run's folder travels to a worker, and back."""

import logging
import tempfile
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from modewright.contract.loader import load_game_file, source_files
from modewright.core.errors import ModewrightError, quoted, require_library
from modewright.core.files import is_python_file, write_atomically
from modewright.runs import folder
from modewright.studies.plan import Job
from modewright.studies.runner import Answer, Order, Runners
from modewright.studies.work import Work

log = logging.getLogger("modewright")

_SECONDS_TO_CONNECT = 10
# In the order of a run's own writing, so that a stop between two leaves a run that resumes.
_RETURNED = (
    folder.HISTORY,
    folder.EARLIER_CHECKPOINT,
    folder.CHECKPOINT,
    folder.CHAMPION,
    folder.RESULT,
)

# A Dask worker's own, shared by its threads.
_runners = Runners()


class _Parcel(NamedTuple):
    version: str
    run: dict[str, bytes]
    # A user's game comes as its files, its own first. Any other is loaded by its source.
    game: dict[str, bytes]
    source: str
    workers: int


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client of the scheduler at `address`."""
    require_library("distributed", extra="cluster")
    from distributed import Client

    # It tells of a lost connection with a traceback, and we do so in a sentence.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    # Given no address, Dask would look for one in its settings, or start a cluster.
    if not address.strip():
        raise ModewrightError("--cluster needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ModewrightError(f"no Dask scheduler answers at {quoted(address)}: {error}") from None
    with client:
        try:
            if not client.nthreads():
                log.info("The scheduler has no workers yet. The study waits for them.")
            yield client
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ModewrightError(
                "the scheduler was lost. The finished runs are kept, and `modewright resume` goes "
                "on from them."
            ) from None


def work_on_cluster(work: Work, client: Any, workers: int | None) -> None:
    """Dask gives a lost worker's run to another, which plays it again to the same end."""
    from distributed import KilledWorker, as_completed

    files = {
        game: source_files(load_game_file(game)) if is_python_file(game) else {}
        for game in work.games.values()
    }

    def packed(job: Job) -> _Parcel:
        run = _read(work.path(job), (folder.MANIFEST, folder.SETTINGS, *_RETURNED))
        game = work.games[job.arm.source]
        return _Parcel(version("modewright"), run, files[game], game, workers or 1)

    jobs = {
        client.submit(_finish, packed(job), pure=False, priority=-place): job
        for place, job in enumerate(work.jobs)
    }
    for future in as_completed(list(jobs), loop=client.loop):
        job = jobs.pop(future)
        try:
            answer, returned = future.result()
        except KilledWorker:
            answer, returned = Answer(failure="every worker that took it up died."), {}
        except CancelledError:
            raise
        except Exception as error:
            answer, returned = Answer(failure=f"the worker could not run it: {error!r}"), {}
        future.release()
        for name in _RETURNED:
            if name in returned:
                write_atomically(work.path(job) / name, returned[name])
        work.record(job, answer)
    with suppress(Exception):
        client.run(_dismiss_runners)


def _finish(parcel: _Parcel) -> tuple[Answer, dict[str, bytes]]:
    """Runs on a worker."""
    if parcel.version != (own := version("modewright")):
        return Answer(failure=f"a worker has Modewright {own}, and not {parcel.version}."), {}
    with tempfile.TemporaryDirectory(prefix="modewright-") as scratch:
        path = Path(scratch)
        game = {path / folder.GAME_COPY / name: content for name, content in parcel.game.items()}
        for file, content in ({path / n: each for n, each in parcel.run.items()} | game).items():
            write_atomically(file, content)
        source = str(next(iter(game), parcel.source))
        return _runners.finish(Order(scratch, source, parcel.workers)), _read(path, _RETURNED)


def _dismiss_runners() -> None:
    _runners.dismiss_idle()


def _read(path: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    return {name: (path / name).read_bytes() for name in names if (path / name).exists()}
