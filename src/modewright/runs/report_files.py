"""Which files in a folder a report wrote, so that they can be replaced and no others."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from modewright.core.errors import ModewrightError
from modewright.core.files import write_atomically, writing

PAGE = "report.html"
# A line for each file that a report wrote: its SHA-256 and its name.
RECORD = ".report.sha256"
_OPENING = '<!doctype html>\n<html lang="en" data-made-by="modewright report">'


def replace_report(folder: Path, files: dict[str, str], force: bool) -> None:
    with writing(folder):
        record, unedited = _earlier_report(folder)
        for name in sorted(files.keys() - unedited):
            if not os.path.lexists(path := folder / name):
                continue
            if not any(line.endswith(f"  {name}\n") for line in record):
                raise ModewrightError(f"no report wrote {path}. Move it, or choose another --out.")
            if not force:
                raise ModewrightError(f"{path} has been edited. Pass --force to replace it.")
        lines = [_line(name, text.encode()) for name, text in files.items()]
        # Until the end it holds both reports, so that a stop leaves no file unaccounted for.
        write_atomically(folder / RECORD, "".join([*record, *lines]))
        for name in unedited - files.keys():
            (folder / name).unlink()
        for name, text in files.items():
            write_atomically(folder / name, text)
        write_atomically(folder / RECORD, "".join(lines))


def clear_report(folder: Path) -> None:
    """For when what it describes is replaced. Edited files stay, and then so does the record."""
    with writing(folder):
        record, unedited = _earlier_report(folder)
        # The page goes last, since it may be the only record.
        for name in sorted(unedited, key=PAGE.__eq__):
            (folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
        left = tuple(f"  {name}\n" for name in _names_in(folder))
        if record and not any(line.endswith(left) for line in record):
            (folder / RECORD).unlink(missing_ok=True)


def _names_in(folder: Path) -> list[str]:
    paths = [folder / PAGE, *folder.glob("figures/*.svg"), *folder.glob("tables/*.csv")]
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _earlier_report(folder: Path) -> tuple[list[str], set[str]]:
    """Its record, and those of its files that are as it wrote them."""
    found = {name: _line(name, (folder / name).read_bytes()) for name in _names_in(folder)}
    record = _record_in(folder, found)
    return record, {name for name, line in found.items() if line in record}


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"


def _record_in(folder: Path, found: dict[str, str]) -> list[str]:
    if (folder / RECORD).is_file():
        return (folder / RECORD).read_text("utf-8", "replace").splitlines(keepends=True)
    # The first release kept no record, but its page names the other files.
    page = (folder / PAGE).read_text("utf-8", "replace") if PAGE in found else ""
    names = [PAGE, *re.findall('title="(figures/.+?)"', page)]
    names += [f"tables/{n}" for n in re.findall(r"[\w-]+\.csv", page.rpartition("tables/")[2])]
    return [found[name] for name in names if name in found and page.startswith(_OPENING)]
