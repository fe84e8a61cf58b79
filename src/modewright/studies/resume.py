"""Going on with whatever a folder holds."""

from pathlib import Path
from typing import Any

from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike
from modewright.runs.evolve import resume_run
from modewright.runs.folder import Run
from modewright.studies.folder import Study, is_study
from modewright.studies.study import resume_study


def resume(path: PathLike, **options: Any) -> Run | Study:
    """Finish a stopped run or study, or extend a run. See `resume_run` and `resume_study`."""
    given = {name: value for name, value in options.items() if value is not None}
    if not is_study(Path(path)):
        if "cluster" in given:
            raise ModewrightError(f"--cluster is for studies, and {path} is not a study's folder.")
        return resume_run(path, **given)
    for limit in sorted(given.keys() & {"generations", "budget", "time"}):
        raise ModewrightError(
            f"--{limit} extends one run, and {path} is a study. Name the folder of a run in it."
        )
    return resume_study(path, **given)
