"""Checking a file's data against a pydantic model, with one plain message for the first fault."""

from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from modewright.core.errors import ModewrightError, NewerFormat, quoted, unknown_name
from modewright.core.files import naming, read_json


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Schema)

# Each fault takes a kilobyte to describe.
_MOST_FAULTS = 10_000
# pydantic's name for the first choice of a union, which is no key of the file.
_UNION_BRANCH = "constrained-str"


def validated(schema: type[S], data: Any) -> S:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        if error.error_count() > _MOST_FAULTS:
            raise ModewrightError(f"{error.error_count():,} of its entries are wrong.") from None
        faults = error.errors(include_url=False)
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    path = [part for part in fault["loc"] if part != _UNION_BRANCH]
    *parents, last = path or ["the file"]
    place = ".".join(str(part)[:40] for part in (*parents, last))
    if fault["type"] == "extra_forbidden":
        raise unknown_name("key", str(last), _schema_at(schema, parents).model_fields)
    if fault["type"] == "missing":
        raise ModewrightError(f"{place} is missing.")
    expected = "Input should be a table of keys" if fault["type"] == "model_type" else fault["msg"]
    expected = expected.removeprefix("Value error, ").removeprefix("Input ")
    raise ModewrightError(f"{place}: {expected}; got {quoted(fault['input'])}.")


def read_validated(schema: type[S], path: Path, most_bytes: int, newest_format: int) -> S:
    """One of our own JSON files."""
    data = read_json(path, most_bytes)
    with naming(path):
        require_format(data, newest_format)
        return validated(schema, data)


def require_format(data: Any, newest: int) -> None:
    """Refuse a newer format before anything else, since its other keys may mean anything."""
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise NewerFormat(
            f"format {version} is newer than this Modewright reads (format {newest}). Upgrade it."
        )


def _schema_at(schema: type[Schema], path: list[str | int]) -> type[Schema]:
    for key in path:
        if key in schema.model_fields:
            schema = _schema_inside(schema.model_fields[str(key)].annotation) or schema
    return schema


def _schema_inside(annotation: Any) -> type[Schema] | None:
    if isinstance(annotation, type) and issubclass(annotation, Schema):
        return annotation
    return next(filter(None, map(_schema_inside, get_args(annotation))), None)
