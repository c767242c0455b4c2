"""`voten edit`: from a glass network's run to a new one, in which one feature acts otherwise."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from torch import Tensor

from voten.data.files.writing import write_table
from voten.errors import VotenError, listed
from voten.figures.edit import draw_edit
from voten.names import METRIC_NAMES, score_text
from voten.notices.review import saved_data_notices, with_notices
from voten.progress import SILENT, Progress
from voten.runs.derived import derived_manifest, derived_run, scores_before
from voten.runs.folder import check_free, new_run
from voten.runs.manifest import now
from voten.runs.rows import check_held_out, own_rows
from voten.runs.voting_run import VotingRun
from voten.voting.edit.editing import edited
from voten.voting.edit.options import Edit
from voten.voting.edit.surgery import knots_of
from voten.voting.explain.curves import Curve, sample_curve
from voten.voting.explain.dependence import partial_dependence
from voten.voting.explain.nodes import find_node
from voten.voting.explain.relevance import across_classes
from voten.voting.glass import heard_features
from voten.voting.network import VotingNetwork
from voten.voting.statistics import measure_votes

FIGURE, CURVES = Path("figures", "edit.png"), Path("results", "edit.csv")


def edit(parent: VotingRun, change: Edit, out: Path | None = None, progress: Progress = SILENT) -> VotingRun:
    check_free(out)
    if not parent.glass:
        raise VotenError("Only a glass network can be edited, and this is none. Train with model=voten_glass.")
    if change.feature in parent.encoding.unused:
        raise VotenError(f"The model does not use '{change.feature}', so there is nothing to edit.")
    if parts := [x.name for x in parent.encoding.features if x.date and x.date.column == change.feature]:
        raise VotenError(f"The model reads the date '{change.feature}' in parts. Edit each: {listed(parts)}.")
    find_node(parent.network, change.feature, range(1))
    network, encoding = edited(parent.network, parent.encoding, parent.sample["train"], change)
    check_held_out(parent, parent.held_out, progress)

    splits = own_rows(parent, progress)
    narrowed = {name: rows.narrowed(parent.encoding.names, encoding.names) for name, rows in splits.items()}
    measure_votes(network, narrowed["train"].values)
    manifest = derived_manifest(parent, "edit", "_edited")
    run = derived_run(
        parent, network, encoding, narrowed, {"before": scores_before(parent, splits), "seconds": {}}, Path(), manifest
    )
    scores = {
        "before": {x: run.metrics["before"][x] for x in ("valid", "test")},
        "after": {x: run.metrics[x] for x in ("valid", "test")},
    }
    record = {"edit": str(change), **asdict(change), "parent": manifest.parent, "when": now(), **scores}
    run.metrics["edits"] = [*parent.metrics.get("edits", []), record]
    if change.action != "remove":
        _tell_side_effects(parent, network, change, progress)

    with new_run(out, manifest, parent.config) as folder:
        run = replace(run, path=folder)
        before, after = effect_before_and_after(parent, run, change.feature)
        table = before.frame("class", "before").assign(after=after.frame("class", "after")["after"].to_numpy())
        write_table(run.path / CURVES, [table.assign(feature=change.feature)[["feature", *table.columns]]], progress)
        draw_edit(before, after, encoding, _title(run, change), run.path / FIGURE)
        return with_notices(run, saved_data_notices(parent), narrowed, progress).finish()


def _tell_side_effects(parent: VotingRun, network: VotingNetwork, change: Edit, progress: Progress) -> None:
    if left := _left(parent.network, network, change.feature):
        progress.notice(
            f"'{change.feature}' no longer interacts through {listed(left)}, where its direction could turn. "
            f"Training with --{change.action} keeps interactions."
        )
    for number, record in enumerate(parent.metrics.get("edits", []), 1):
        earlier = Edit.of(**{name: record[name] for name in asdict(change)})
        if earlier.action in ("flatten", "set") and change.overlaps(earlier):
            progress.warning(f"This overlaps edit {number}, which may no longer hold: {earlier}.")


def _left(before: VotingNetwork, after: VotingNetwork, feature: str) -> list[str]:
    """The concepts that have stopped hearing it."""
    still = heard_features(after)
    return [
        name
        for name, heard in heard_features(before).items()
        if feature in heard and feature not in still.get(name, [])
    ]


def effect_before_and_after(parent: VotingRun, run: VotingRun, name: str) -> tuple[Curve, Curve]:
    """Both from the parent's base, so that their gap is the mean change of the score."""
    number, sample = parent.encoding.names.index(name), parent.sample["train"]
    before, removed = partial_dependence(parent.network, sample, number), name not in run.encoding.names
    base, narrowed = (
        before(sample.values[:, [number]]).mean(0),
        sample.narrowed(parent.encoding.names, run.encoding.names),
    )
    bends = knots_of((parent if removed else run).network.layers[0], number).numpy()

    def sampled(dependence: Callable[[Tensor], Tensor]) -> Curve:
        about = name, parent.encoding.outputs, parent.encoding.features[number], parent.histograms[0], number, bends
        return sample_curve(lambda column: dependence(column) - base, *about, sample.values[:, number].numpy())

    if removed:
        level = across_classes(run.network.logits(narrowed.values)).double().mean(0)
        return sampled(before), sampled(lambda column: level.expand(len(column), -1))
    return sampled(before), sampled(partial_dependence(run.network, narrowed, number))


def _title(run: VotingRun, change: Edit) -> str:
    metric, scores = run.encoding.objective.main_metric, (run.metrics["before"]["valid"], run.metrics["valid"])
    before, after = (score_text(metric, x[metric]) for x in scores)
    return (
        f"{run.title}: {change}\nWhy: {change.why}\nValidation {METRIC_NAMES[metric]}: {before} before, {after} after"
    )
