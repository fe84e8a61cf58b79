"""Compiled kernels on disk, each under a hash of all that shaped it.

Numba's own cache runs old code after a callee in another file is edited, and cannot be read without
importing the compiler, which takes longer than the rest of a start.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from modewright.core.errors import ModewrightError
from modewright.core.files import write_atomically
from modewright.jit.linking import MachineCode, linked, processor

_MOST_KEPT = 1000
_CHECKSUM_BYTES = 32


def load(name: str) -> Callable[..., Any] | None:
    try:
        content = _path(name).read_bytes()
    except OSError:
        return None
    checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    # Damaged machine code would crash, or worse.
    return linked(pickle.loads(pickled)) if hashlib.sha256(pickled).digest() == checksum else None


def save(name: str, code: MachineCode) -> None:
    """An unwritable cache, or a full disk, costs a compile next time and nothing more."""
    path, pickled = _path(name), pickle.dumps(code)
    with suppress(ModewrightError, OSError):
        write_atomically(path, hashlib.sha256(pickled).digest() + pickled)
        for old in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[:-_MOST_KEPT]:
            old.unlink()


def _path(name: str) -> Path:
    folder = os.environ.get("MODEWRIGHT_KERNEL_DIR") or user_cache_path("modewright") / "kernels"
    return Path(folder, f"{name}-{_toolchain()}.kernel")


@cache
def _toolchain() -> str:
    """A hash of what shapes machine code without being reached by it."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    options = sorted(each for each in os.environ.items() if each[0].startswith("NUMBA_"))
    parts = (sys.version, sys.platform, version("numba"), version("numpy"), processor(), options)
    return hashlib.sha256(b"".join([repr(parts).encode(), *sources])).hexdigest()[:12]
