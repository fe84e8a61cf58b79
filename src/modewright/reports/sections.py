"""What a report's page holds, and in what order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from matplotlib.figure import Figure

from modewright.analysis import comparison as metrics
from modewright.analysis import stages
from modewright.analysis.behaviour import preferences_in_trial
from modewright.analysis.comparison import Comparison, Comparisons, Group, leading
from modewright.contract.game import GameSpec
from modewright.core.files import safe_name
from modewright.reports import comparing, inside, look, network, progress, tables
from modewright.reports.look import Styles
from modewright.reports.wording import number
from modewright.studies.summary import Summary

# The game that a group's run at this index played, if it may be loaded.
GameOf = Callable[[Group, int], GameSpec | None]

_BOXES = "Boxes span the quartiles, with a bar at the median and a dot for each run."
_EACH_ALONE = "Each objective's best is taken alone, so no one brain need reach them all."
_TESTS = (
    "Two-sided Mann-Whitney tests. Wins is the effect size: the share of pairs of runs in which "
    "the first is better. U is the smaller of the two, whichever wins. Holm is p corrected for "
    "the number of rows; * marks those under 0.05."
)


@dataclass(frozen=True)
class Part:
    """A figure, with the name of its file, or a table."""

    title: str
    caption: str
    name: str = ""
    svg: str = ""
    rows: Sequence[Sequence[str]] = ()
    folded: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    prefix: str = ""
    parts: list[Part] = field(default_factory=list)

    def figure(self, name: str, figure: Figure | None, title: str, caption: str) -> None:
        if figure is not None:
            stem = safe_name(self.prefix + name).lstrip(".")
            self.parts.append(Part(title, caption, f"{stem}.svg", look.svg_of(figure)))

    def table(
        self, rows: Iterable[list[str]], title: str, caption: str, folded: bool = False
    ) -> None:
        if len(rows := list(rows)) > 1:
            self.parts.append(Part(title, caption, rows=rows, folded=folded))


def study_section(both: Comparisons, prefix: str, styles: Styles, game_of: GameOf) -> Section:
    lead = leading(both)
    section = Section(lead.game, prefix)
    if climbers := stages.climbers(lead.groups):
        _add_stages(section, climbers, styles)
    _add_standings(section, both, styles)
    if not climbers:
        _add_courses(section, both["training"], styles)
    _add_trade_offs(section, both, styles)
    preferring = [group for group in lead.groups if group.runs[0].brain.has_preferences]
    if preferring and lead.kind == "fresh":
        section.figure(
            "modes",
            inside.mode_boxes(preferring, styles),
            "Mode usage",
            f"Means over each run's final population, on fresh trials of all tasks. {_BOXES}",
        )
    for place, group in enumerate(preferring, 1):
        run = group.runs[best := lead.best_run(group)]
        whose = f"the champion of the best {group.label} run, seed {run.seed}"
        name = f"-{group.method}" + f"-{place}" * bool(group.variant)
        _add_modes(section, run, partial(game_of, group, best), name, whose)
    _add_sensors(section, lead.groups)
    merit = lead.sign(lead.leading_metric)
    group = max(lead.groups, key=lambda g: max(merit * lead.metrics[lead.leading_metric][g.label]))
    run = group.runs[lead.best_run(group)]
    _add_network(section, run, f"the champion of the best run: {group.label}, seed {run.seed}")
    return section


def run_section(both: Comparisons, styles: Styles, game: GameSpec | None) -> Section:
    [group] = both["training"].groups
    [run], section = group.runs, Section("The run")
    against = ""
    if run.stages:
        against = f" The other fresh scores are against {run.game.stages[-1]}."
    section.table(
        tables.run_scores(run, both),
        "Scores",
        "Training scores are those that selection saw, so luck inflates them. The champion has "
        "fresh trials of its own." + against,
    )
    section.figure(
        "history",
        progress.run_history(run, styles[group.label]),
        "Scores by generation",
        f"In training scores. {_EACH_ALONE}",
    )
    if len(run.board.objectives) > 1 and metrics.HYPERVOLUME in run.history:
        figure = progress.courses([group], [metrics.HYPERVOLUME], styles)
        caption = "From the training scores, on the game's declared scales."
        section.figure("course", figure, "Hypervolume by generation", caption)
    _add_slices(section, both, styles, "Trade-offs in the final population")
    _add_modes(section, run, lambda: game, "", "the champion")
    _add_network(section, run, "the champion")
    _add_sensors(section, [group])
    return section


def _add_stages(section: Section, groups: Sequence[Group], styles: Styles) -> None:
    noun = groups[0].runs[0].game.stage_noun
    section.figure(
        "stages",
        progress.stretched_stages(groups, styles),
        f"Mean score with each {noun}",
        f"Each run's time with each {noun} is stretched to one length, and a run that never got "
        "there counts as 0. Bands are 95% intervals of the mean.",
    )
    section.figure(
        "passes",
        progress.passes(groups, styles),
        f"When runs passed each {noun}",
        "A pass is judged on a running average of the parents' scores, before selection.",
    )
    section.table(
        tables.pass_counts(groups),
        "Passes",
        f"The last column replays each final population against that {noun} on fresh trials. "
        f"The fresh scores below are all against the last {noun}, wherever a run ended; "
        "training scores are against the one that it ended on.",
    )
    section.table(
        tables.stage_differences(groups),
        "Tests of passing",
        "Median tests of the generation of the pass, with failures counting as never and no "
        "continuity correction; phi is the effect size. Fisher's test compares the pass counts. "
        "Each Holm is the p before it, corrected for the number of rows; * marks those under 0.05.",
    )


def _add_standings(section: Section, both: Comparisons, styles: Styles) -> None:
    lead = leading(both)
    first = lead.leading_metric
    section.figure(
        "final",
        comparing.metric_boxes(both, [first], styles),
        f"The {first} at the end",
        f"Fresh scores are from {lead.first.fresh_trials} trials a task that no run trained on. "
        f"Training scores are those that selection saw, so luck inflates them. {_BOXES}",
    )
    section.table(tables.overview(both, first), f"The {first}", "Means have their 95% intervals.")
    section.table(tables.differences(both, first), f"Tests of the {first}", _TESTS)


def _add_courses(section: Section, training: Comparison, styles: Styles) -> None:
    columns = [f"best.{name}" for name in training.board.objective_names]
    caption = "Means of the training scores, with 95% intervals."
    if len(columns) > 1 and metrics.HYPERVOLUME in training.first.history:
        fixed, reached = training.fixed_bounds, training.paper_bounds
        factor = (1 / (fixed.scaled(reached.high) - fixed.scaled(reached.low)).clip(1e-9)).prod()
        columns = [metrics.HYPERVOLUME]
        caption += (
            " Hypervolume is on the game's declared scales. Scaled to the best scores reached, as "
            f"in the 2012 paper, it is {number(factor)} times this."
        )
    figure = progress.courses(training.groups, columns, styles)
    section.figure("course", figure, "The course of evolution", caption)


def _add_trade_offs(section: Section, both: Comparisons, styles: Styles) -> None:
    lead = leading(both)
    if len(lead.board.objectives) < 2:
        return
    epsilons = [metrics.MULTIPLICATIVE, metrics.ADDITIVE]
    by_task = [m for m in map(metrics.task_hypervolume, lead.tasks) if m in lead.metrics]
    section.figure(
        "epsilon",
        comparing.metric_boxes(both, epsilons, styles),
        "Epsilon indicators",
        "How far each run's front falls short of the super front of all runs. Each objective is "
        "scaled from 1 (the worst in any final population) to 2 (the best), because the "
        "multiplicative indicator is undefined at 0. Each kind of score has its own bounds.",
    )
    if by_task:
        figure = comparing.metric_boxes(both, by_task, styles)
        section.figure("tasks", figure, "Hypervolume by task", "The other tasks are ignored.")
    for metric in (*epsilons, *by_task):
        if metric != lead.leading_metric:
            section.table(tables.differences(both, metric), f"Tests of the {metric}", _TESTS, True)
    bests = list(map(metrics.best_score, lead.board.objective_names))
    figure = comparing.metric_boxes(both, bests, styles)
    section.figure("best", figure, "Each run's best scores", _EACH_ALONE)
    left_out = [group.label for group in lead.groups if len(group.runs[0].populations) > 1]
    apart = ", ".join(left_out)
    section.figure(
        "success",
        comparing.success_plot(both, styles),
        "Success plot",
        "A threshold runs from the worst possible score (0) to the best reached (1)."
        + f" Left out, since specialists have no comparable count: {apart}." * bool(apart),
    )
    section.table(
        tables.most_successful(both),
        "The most successful individuals",
        "Of all a group's brains, the one whose worst objective is best on the scale of success. "
        "† marks that objective.",
    )
    _add_slices(section, both, styles, "Slices of each group's super front")
    section.table(
        tables.bounds(both),
        "Bounds",
        "Hypervolume uses the declared ones, success the declared worst and the best found, and "
        "epsilon those found. One that is not declared is taken as found; for hypervolume, from "
        "the fronts of both kinds of score, with the worst a tenth of the range further out.",
        folded=True,
    )


def _add_slices(section: Section, both: Comparisons, styles: Styles, title: str) -> None:
    caption = "The brains that no other of their group beats on every objective."
    if len(leading(both).board.objectives) > 2:
        caption += " One that looks beaten here is better at an objective that is not shown."
    section.figure("fronts", comparing.front_slices(both, styles), title, caption)


def _add_modes(
    section: Section, run: Summary, game_of: Callable[[], GameSpec | None], name: str, whose: str
) -> None:
    usage, brain = run.champion.mode_usage, run.brain
    if not (usage and brain.has_preferences and len(brain.modes) > 1):
        return
    section.figure(
        f"mode-usage{name}",
        inside.mode_usage(usage),
        f"The modes of {whose}",
        f"It has {len(brain.modes)}. Shares are over {run.fresh_trials} fresh trials a task.",
    )
    if not run.mixed and (game := game_of()):
        trials = {
            game.name if game.task_changes else game.tasks[task]: preferences_in_trial(
                brain, game, task
            )
            for task in game.trial_tasks
        }
        section.figure(
            f"preferences{name}",
            inside.preferences(trials, inside.mode_colours(usage)),
            f"The preference neurons of {whose}",
            "For one NPC in one fresh trial. The highest acts, and the strip above shows which.",
        )


def _add_sensors(section: Section, groups: Sequence[Group]) -> None:
    caption = (
        "A final brain uses a sensor if a path leads from it to a mode. The most used are shown."
    )
    section.figure("sensors", inside.sensors(groups), "Sensors in use", caption)


def _add_network(section: Section, run: Summary, whose: str) -> None:
    section.figure(
        "network",
        network.network(run.brain),
        f"The network of {'the first member of ' * run.mixed}{whose}",
        "Thicker links weigh more. Of a large brain, only the first modes and the heaviest "
        "sensors, neurons and links are drawn.",
    )
