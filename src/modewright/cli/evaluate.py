"""`evaluate`, `pick` and `export`: the commands that use evolved brains."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from modewright.cli import options
from modewright.cli.output import number, print_json, print_result, print_table
from modewright.core.errors import ModewrightError, command

if TYPE_CHECKING:
    from modewright.runs.brain_sets import Picked
    from modewright.runs.evaluate import Evaluation, Scored

_MOST_ROWS = 52


def evaluate(
    target: options.Target,
    game: options.Game = None,
    trials: Annotated[int, Option(help="Fresh trials of each task.")] = 100,
    seed: Annotated[int, Option(help="Picks the trials.")] = 0,
    assignments: options.RuleAssignments = None,
    stress: Annotated[
        bool, Option("--stress", help="Also show the loss under conditions never trained in.")
    ] = False,
    against: options.Against = None,
    role: options.Role = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Score a brain, or a run's whole final population, on fresh trials."""
    from modewright.runs.evaluate import evaluate

    rules = options.rules_in(assignments).get("rules")
    evaluation = evaluate(
        target,
        game=game,
        trials=trials,
        seed=seed,
        rules=rules,
        stress=stress,
        against=against,
        role=role,
        workers=workers,
    )
    if as_json:
        print_json(asdict(evaluation))
        return
    print_result(f"{evaluation.game}, {trials} fresh trials a task, seed {seed}")
    _print_conditions(evaluation.stage, evaluation.rules)
    if evaluation.against:
        print_result(f"Against: {evaluation.against}")
    if evaluation.roles:
        for each in evaluation.brains:
            _print_one(each)
        return
    is_population = len(evaluation.brains) > 1
    if is_population:
        _print_population(evaluation)
    if one := evaluation.champion or (None if is_population else evaluation.brains[0]):
        _print_one(one)


def pick(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="BRAIN.json", help="The file, or folder, to write.")
    ],
    goals: Annotated[
        list[str] | None,
        Option("--goal", metavar="GOAL", help="Such as 'front.damage_received<=10'."),
    ] = None,
    name: Annotated[
        str | None, Option(help="Instead, the one so named: champion, or such as brain-26.")
    ] = None,
    member: Annotated[
        int | None, Option(help="Take this one brain out of a mixed team; 0 is the best-balanced.")
    ] = None,
    ladder: Annotated[
        int | None, Option(metavar="N", help="Instead, N evenly spaced strengths, into a folder.")
    ] = None,
    styles: Annotated[
        int | None, Option(metavar="N", help="Instead, N good brains that play differently.")
    ] = None,
    role: options.Role = None,
    game: options.Game = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Save the best-balanced brain of a run that meets your goals, or a ladder or styles."""
    if ladder is not None or styles is not None:
        if goals or name or member is not None or None not in (ladder, styles):
            raise ModewrightError(
                "--ladder and --styles each stand alone. To build on another brain than the "
                "champion, pick it first, and give its file in place of the run."
            )
        from modewright.runs import brain_sets as sets

        make, count = (sets.ladder, ladder) if styles is None else (sets.styles, styles)
        picked = make(folder, count or 0, output, role=role, game=game, force=force)
        _print_set(picked, output, as_json)
        return
    from modewright.backends.catalogue import is_built_in
    from modewright.runs.folder import Run, is_run
    from modewright.runs.pick import pick

    origin = pick(
        folder, goals or (), output, name=name, member=member, role=role, game=game, force=force
    ).origin
    scores, stage = origin.scores, None
    if is_run(folder) and (index := (run := Run(folder)).stages[-1]) is not None:
        stage = run.manifest.stages[index]
    if as_json:
        print_json({"out": str(output), "scores": scores, "stage": stage, "rules": origin.rules})
        return
    if not scores:
        print_result(f"Saved {output}. It has not been scored on fresh trials.")
        return
    place = "" if member is None else ", in its place in the team"
    print_result(f"Saved {output}. On fresh trials other than those that picked it{place}:")
    print_table((name, number(score)) for name, score in scores.items())
    _print_conditions(stage, origin.rules)
    named = () if is_built_in(origin.game or "") else ("--game", game or origin.game or "GAME")
    # One role's brain cannot play without the others.
    has_others = role and is_run(folder) and Run(folder).manifest.roles[1:]
    rest = ("--against", folder) if has_others else named
    print_result(f"See it: {command('watch', output, *rest)}")


def export(
    target: options.Target,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
    to: Annotated[
        str | None,
        Option(help="c, csharp, gdscript, js, python or onnx; by default, as FILE's suffix says."),
    ] = None,
    trace: Annotated[
        Path | None,
        Option(
            metavar="F.json", help="Also record trials, to check your engine's sensors against."
        ),
    ] = None,
    seed: Annotated[int, Option(help="Picks the trace's trials.")] = 0,
    prefix: Annotated[
        str, Option(help="For several brains in one game: Goblin names the class GoblinBrain.")
    ] = "",
    role: options.Role = None,
    game: options.Game = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a brain as one file for a game engine."""
    from modewright.exporters import export

    export(
        target, output, to, game=game, trace=trace, seed=seed, prefix=prefix, role=role, force=force
    )
    if as_json:
        print_json({"out": str(output), "trace": trace and str(trace)})
    else:
        print_result(f"Saved {output}{f' and {trace}' if trace else ''}.")


def _print_set(picked: list["Picked"], folder: Path, as_json: bool) -> None:
    stage, rules = picked[0].stage, picked[0].brain.origin.rules
    if as_json:
        brains = [
            {
                "out": str(each.path),
                "strength": each.strength,
                "about": each.about,
                "scores": each.brain.origin.scores,
            }
            for each in picked
        ]
        print_json({"out": str(folder), "brains": brains, "stage": stage, "rules": rules})
        return
    print_result("On other trials than those that picked them. Random play's strength is 0%.")
    rows = [
        (str(p.path), f"{p.strength:.0%}", *map(number, p.brain.origin.scores.values()), p.about)
        for p in picked
    ]
    print_table([("", "strength", *picked[0].brain.origin.scores, ""), *rows])
    _print_conditions(stage, rules)


def _print_conditions(stage: str | None, rules: dict[str, Any]) -> None:
    from modewright.runs.subject import listed

    if stage:
        print_result(f"Stage: {stage}")
    if rules:
        print_result(textwrap.fill(f"Rules: {listed(rules)}", 100, subsequent_indent="  "))


def _print_one(one: "Scored") -> None:
    print_result(f"\n{one.name}, with 95% intervals:")
    spans = {name: " to ".join(map(number, ends)) for name, ends in one.intervals.items()}
    print_table((name, number(score), spans.get(name, "")) for name, score in one.scores.items())
    if one.jitter is not None:
        print_result(f"\nJitter: {number(one.jitter)} reversals a second.")
    if any(len(shares) > 1 for shares in one.mode_usage.values()):
        print_result("\nShare of steps in each mode:")
        print_table(
            (
                task,
                ", ".join(
                    f"{mode}: {share:.1%}" for mode, share in zip(one.mode_names, shares) if share
                )
                or "never played",
            )
            for task, shares in one.mode_usage.items()
        )
    if one.members:
        print_result("\nIts members:")
        _print_rows(one.members)
    if one.unseen:
        print_result("\nUnder conditions that it never trained in, with the change from the above:")
        rows = [
            (condition, *(_changed(score, one.scores[name]) for name, score in scores.items()))
            for condition, scores in one.unseen.items()
        ]
        print_table([("", *one.scores), *rows])


def _print_population(evaluation: "Evaluation") -> None:
    brains = evaluation.brains
    print_result(
        "\nThe final population, the best-balanced on these trials first. * is undominated:"
    )
    shown = sorted(range(len(brains)), key=lambda row: not brains[row].undominated)[:_MOST_ROWS]
    _print_rows([brains[row] for row in sorted(shown)])
    if len(brains) > _MOST_ROWS:
        print_result(f"  ... and {len(brains) - _MOST_ROWS:,} more, which --json lists.")
    if len(brains[-1].name.split("-")) > 2:
        print_result("A name has a number for each task's specialist, and pick takes any mix.")
    if evaluation.hypervolume is not None:
        print_result(f"Fresh hypervolume: {evaluation.hypervolume:.4f}")
    else:
        print_result("Hypervolume needs a `worst` and a `best` for every objective, and at most 8.")
    if evaluation.champion:
        print_result("The champion was picked on other trials, so luck may put some rows above it.")


def _print_rows(brains: list["Scored"]) -> None:
    rows = [
        (brain.name + " *" * brain.undominated, *map(number, brain.scores.values()))
        for brain in brains
    ]
    print_table([("", *brains[0].scores), *rows])


def _changed(score: float, usual: float) -> str:
    return f"{number(score)} ({(score - usual) / abs(usual):+.0%})" if usual else number(score)
