"""A study's folder, for reading. Its plan and its summaries are enough; the runs may be gone."""

from functools import cached_property
from pathlib import Path
from typing import Any

from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, read_text
from modewright.studies.plan import Job, read_plan
from modewright.studies.summary import Summary, read_summary

PLAN = "study.toml"
SUMMARIES = "summaries"
# In the folder of a run that failed.
FAILURE = "failure.txt"


def is_study(path: Path) -> bool:
    """A file called `study.toml` may be the user's own, so the summaries' folder must be there."""
    return (path / PLAN).is_file() and (path / SUMMARIES).is_dir()


class Study:
    """A study, finished or not. A run counts as finished once it has a summary."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if not is_study(self.path):
            raise ModewrightError(
                f"{self.path} is not a study's folder: it needs {PLAN} and {SUMMARIES}/."
            )
        self.plan = read_plan(self.path / PLAN)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def run_path(self, job: Job) -> Path:
        return self.path / job.name

    def summary_path(self, job: Job) -> Path:
        return self.path / SUMMARIES / f"{job.name}.json"

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self.plan.jobs if not self.summary_path(job).exists()]

    @cached_property
    def finished(self) -> list[tuple[Job, Summary]]:
        paths = [(job, self.summary_path(job)) for job in self.plan.jobs]
        return [(job, read_summary(path)) for job, path in paths if path.exists()]

    @property
    def failures(self) -> dict[str, str]:
        """Why each failed run did, by its name."""
        paths = {job.name: self.run_path(job) / FAILURE for job in self.unfinished}
        return {
            name: read_text(path, limits.SETTINGS_FILE_BYTES).strip()
            for name, path in paths.items()
            if path.exists()
        }

    def summary(self) -> dict[str, Any]:
        """The counts of generations, trials and steps are totals over the finished runs."""
        totals = {
            name: sum(getattr(summary, name) for _, summary in self.finished)
            for name in ("generations", "trials", "steps")
        }
        return {
            "out": str(self.path),
            "runs": len(self.plan.jobs),
            "finished": len(self.finished),
            "failed": self.failures,
            **totals,
        }
