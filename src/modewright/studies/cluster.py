"""A study's runs on Dask distributed. Each run's folder travels to a worker, and back."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from modewright.contract.loader import load_game_file, source_files
from modewright.core.errors import ModewrightError, quoted, require_library
from modewright.core.files import is_python_file, write_atomically
from modewright.envs.sources import is_environment
from modewright.runs import folder
from modewright.search.methods import load_method
from modewright.studies.plan import Job
from modewright.studies.workers import Answer, Order, Progress, Workers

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
_workers = Workers()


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


def run_on_cluster(orders: Mapping[Job, Order], progress: Progress, client: Any) -> None:
    """Dask gives a lost worker's run to another, which plays it again to the same end."""
    from distributed import KilledWorker, as_completed

    code_of, jobs = cache(_code_of), {}
    for place, (job, order) in enumerate(orders.items()):
        # With no path, so that the runs of one game and method share one loading.
        remote, code = code_of(order._replace(path=Path()))
        files = code | _read(order.path, (folder.MANIFEST, folder.SETTINGS, *_RETURNED))
        call = partial(_finish, version("modewright"), remote, files)
        jobs[client.submit(call, pure=False, priority=-place)] = job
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
                write_atomically(orders[job].path / name, returned[name])
        progress.record(job, answer)
    with suppress(Exception):
        client.run(_dismiss_workers)


def _code_of(order: Order) -> tuple[Order, dict[str, bytes]]:
    """A user's files by their paths in a run's folder, and `order` naming them so."""
    is_file = is_python_file(order.game) and not is_environment(order.game)
    game = folder.placed(source_files(load_game_file(order.game)) if is_file else {}, {})
    method = folder.placed({}, load_method(order.method).files)
    sources = next(iter(game), order.game), next(iter(method), order.method)
    return Order(Path(), *sources, order.workers), game | method


def _finish(release: str, order: Order, files: dict[str, bytes]) -> tuple[Answer, dict[str, bytes]]:
    """Runs on a Dask worker."""
    if release != (own := version("modewright")):
        return Answer(failure=f"a worker has Modewright {own}, and not {release}."), {}
    with tempfile.TemporaryDirectory(prefix="modewright-") as scratch:
        path = Path(scratch)
        for name, content in files.items():
            write_atomically(path / name, content)
        game, method = (str(path / n) if n in files else n for n in (order.game, order.method))
        return _workers.finish(Order(path, game, method, order.workers)), _read(path, _RETURNED)


def _dismiss_workers() -> None:
    _workers.dismiss_idle()


def _read(path: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    return {name: (path / name).read_bytes() for name in names if (path / name).exists()}
