"""Redraw docs/figures, and rewrite the generated parts of docs/results.md, from the results here.

python results/publish.py
"""

import re
import shutil
import tempfile
from pathlib import Path

import claims
import experiments
import verdicts

import modewright
from modewright.analysis.comparison import HYPERVOLUME, compare
from modewright.reports import tables

RESULTS = Path(__file__).parent
DOCS = RESULTS.parent / "docs"
FIGURES = {
    "ramming": {
        "final": "Final hypervolume",
        "course": "Training hypervolume by generation, with 95% intervals (Figure 4)",
        "epsilon": "Epsilon indicators (Figure 5)",
        "tasks": "Hypervolume by task (Figure 6)",
        "success": "Success plot (Figure 7)",
        "fronts": "Slices of the super fronts (Figure 8)",
        "preferences-mm-p": "Preference neurons of the best `mm-p` run's champion (as Figure 11)",
        "sensors": "Sensors in use",
    },
    "predator-prey": {
        "final": "Final hypervolume",
        "course": "Training hypervolume by generation, with 95% intervals (Figure 12)",
        "epsilon": "Epsilon indicators (Figure 13)",
        "best": "Each run's best scores (Figure 14)",
        "success": "Success plot (Figure 15)",
        "modes": "Mode usage",
    },
    "battle": {
        "stages": "Group score over stages stretched to one length, with 95% intervals (Figure 2)",
        "passes": "When runs passed each opponent",
    },
}


def table(rows):
    header, *body = rows
    lines = (header, ["---"] * len(header), *body)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figures(game, drawn):
    for name, title in FIGURES[game].items():
        kept = DOCS / "figures" / f"{game}-{name}.svg"
        kept.unlink(missing_ok=True)
        if (drawn / kept.name).exists():
            kept.parent.mkdir(exist_ok=True)
            shutil.copy(drawn / kept.name, kept)
            yield f"{title}:\n\n![{title}](figures/{kept.name})"


def claim_rows(judged):
    """The verdict is on the first kind of score, with the other's if it differs."""
    kinds = ["Fresh trials", "Training scores"] if len(judged[0]) > 3 else ["Ours"]
    yield "Claim", "Paper", *kinds, "Verdict"
    for claim, paper, *ours in judged:
        aside = f" (training: {ours[-1].verdict})" * (ours[-1].verdict != ours[0].verdict)
        yield claim, paper, *(each.result for each in ours), ours[0].verdict + aside


def counts(found):
    kinds = (verdicts.REPRODUCED, verdicts.NOT_REPRODUCED, verdicts.UNCLEAR)
    return [str(found.count(kind)) for kind in kinds]


def blocks_of(name, tally, judged):
    """Each game's part of the page. Adds the game's row to `tally`, and its claims to `judged`."""
    study = modewright.Study(RESULTS / name)
    found = {both["fresh"].game: both for both in compare(study)}
    with tempfile.TemporaryDirectory() as scratch:
        modewright.report(study, scratch)
        for game in dict.fromkeys(arm.game for arm in study.plan.arms):
            both = found.get(game, {})
            rows = list(claims.of_2008(both) if game == "battle" else claims.of_2012(game, both))
            judged += [row[2] for row in rows]
            done = sum(job.arm.game == game for job, _ in study.finished)
            planned = sum(job.arm.game == game for job in study.plan.jobs)
            totals = counts([row[2].verdict for row in rows])
            tally.append([f"[`{game}`](#{game})", f"{done} of {planned}", *totals])
            parts = [table(claim_rows(rows))]
            if both and game == "battle":
                parts += [table(tables.pass_counts(both["fresh"].groups))]
            elif both:
                overview = table(tables.overview(both, HYPERVOLUME))
                parts += ["Hypervolume, with the 95% interval of each mean:", overview]
            yield game, "\n\n".join([*parts, *figures(game, Path(scratch, "figures"))])


def main():
    tally = [["Game", "Runs", "Reproduced", "Not reproduced", "Unclear"]]
    judged, blocks = [], {}
    for name in ("paper-2012", "paper-2008"):
        blocks.update(blocks_of(name, tally, judged))
    tests = sum(each.p is not None for each in judged)
    tally.append(["All", "", *counts([each.verdict for each in judged])])
    after = counts(verdicts.corrected(judged))
    tally.append([f"All, after Holm's correction for the {tests} tests", "", *after])
    blocks |= {each.__name__: table(each()) for each in experiments.TABLES}
    page = (DOCS / "results.md").read_text(encoding="utf-8")
    for name, text in {"tally": table(tally), **blocks}.items():
        before, _, after = re.split(f"(?s)<!-- {name} -->(.*?)<!-- end -->", page)
        page = f"{before}<!-- {name} -->\n{text}\n<!-- end -->{after}"
        print(text, end="\n\n")
    (DOCS / "results.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
