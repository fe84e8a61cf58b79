"""Making a run's folder. Only what a run wrote is ever replaced, and a kill leaves it usable."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from os.path import lexists
from pathlib import Path

import filelock
import tomli_w

from modewright.contract.loader import source_files
from modewright.core import limits
from modewright.core.errors import ModewrightError, command
from modewright.core.files import read_json, retried, write_atomically, writing
from modewright.runs import folder
from modewright.runs.checkpoint import checkpoint_text
from modewright.runs.manifest import Manifest, digests, is_inside
from modewright.runs.report_files import clear_report
from modewright.runs.settings import Settings
from modewright.search.search import Search

_LOCK = ".lock"
# While a run's files are being removed or laid out, and so have no manifest, this lists them.
_JOURNAL = ".modewright.journal"
_PARTIAL = ".modewright.partial"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock if this one dies."""
    lock = filelock.FileLock(path / _LOCK)
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        # Taking the lock would empty it.
        if (path / _LOCK).exists() and (path / _LOCK).stat().st_size:
            raise _not_ours(path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ModewrightError(f"{path} is in use by another Modewright process.") from None
    try:
        yield
    finally:
        lock.release()


def require_unused(path: Path, force: bool) -> None:
    """Without `force`, a folder may hold only what is left of a run that was killed as it began."""
    if lexists(path) and not path.is_dir():
        raise ModewrightError(f"{path} is a file, not a folder.")
    if force or not path.is_dir():
        return
    if folder.is_run(path):
        ways = f"pass --force to start again there, or go on with: {command('resume', path)}"
    else:
        ways = "or pass --force to write beside what is there."
        ours = {path / name for name in (_LOCK, _JOURNAL, *_journal(path))}
        ours |= {parent for each in ours for parent in each.parents}
        if all(each in ours or each.name.endswith(_PARTIAL) for each in path.rglob("*")):
            return
    raise ModewrightError(f"{path} is not empty. Choose another --out, {ways}")


def require_room(path: Path, search: Search) -> None:
    """Refuse a folder in which this run would replace a file that no run wrote."""
    written = _written(path)
    for name in (*folder.OWN_FILES, *_copies(search)):
        if name not in written and lexists(path / name):
            raise _not_ours(path / name)
        for parent in (path / each for each in Path(name).parents[:-1]):
            if parent.is_symlink() or parent.is_file():
                raise _not_ours(parent)


def clear_run(path: Path) -> None:
    """Remove the files that a run and its report wrote in `path`, and no others."""
    if written := _written(path):
        clear_report(path)
        write_atomically(path / _JOURNAL, json.dumps(written))
    with writing(path):
        for name in written:
            retried(partial((path / name).unlink, missing_ok=True))
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (path / parent).rmdir()
        (path / _JOURNAL).unlink(missing_ok=True)


def lay_out(path: Path, search: Search, settings: Settings) -> None:
    """Make `path` a run at generation 0."""
    require_room(path, search)
    manifest = Manifest.of(search.game, settings, search.method.files)
    files = _copies(search) | {
        folder.SETTINGS: settings_text(settings).encode(),
        folder.CHECKPOINT: checkpoint_text(search, 0.0).encode(),
        # Last, since it makes the folder a run.
        folder.MANIFEST: f"{manifest.model_dump_json(indent=2)}\n".encode(),
    }
    clear_run(path)
    write_atomically(path / _JOURNAL, json.dumps(list(files)))
    for name, content in files.items():
        write_atomically(path / name, content)
    with writing(path):
        (path / _JOURNAL).unlink()


def save_checkpoint(path: Path, search: Search, seconds: float) -> None:
    text = checkpoint_text(search, seconds)
    write_atomically(path / folder.CHECKPOINT, text, keep_as=path / folder.EARLIER_CHECKPOINT)


def settings_text(settings: Settings) -> str:
    return tomli_w.dumps(settings.as_table())


def _copies(search: Search) -> dict[str, bytes]:
    return folder.placed(source_files(search.game), search.method.files)


def _written(path: Path) -> list[str]:
    """The manifest comes first, so that the folder stops being a run before it loses a file."""
    names = _journal(path)
    if folder.is_run(path):
        names = []
        # A run.json that is no manifest is the user's, and so is a copy that has been edited.
        with suppress(ModewrightError):
            manifest = folder.read_manifest(path)
            copies: Mapping[str, str] = folder.placed(manifest.files, manifest.method_files)
            now = digests(folder.files_under(path, copies))
            names = [*folder.OWN_FILES, *(name for name in now if now[name] == copies[name])]
    return [n for n in names if not any((path / up).is_symlink() for up in Path(n).parents[:-1])]


def _journal(path: Path) -> list[str]:
    if not (path / _JOURNAL).is_file():
        return []
    names = read_json(path / _JOURNAL, limits.SETTINGS_FILE_BYTES)
    if not (isinstance(names, list) and all(isinstance(n, str) and is_inside(n) for n in names)):
        raise ModewrightError(f"{path / _JOURNAL}: damaged.")
    return names


def _not_ours(path: Path) -> ModewrightError:
    return ModewrightError(
        f"{path} is in the way, and is not as a run wrote it, so --force will not replace it. "
        "Move it, or choose another --out."
    )
