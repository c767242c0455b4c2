"""One relevance rule, applied to a stream of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.errors import VotenError, unknown
from voten.memory import reuse_freed_memory
from voten.metrics import Array
from voten.objectives import class_logits
from voten.progress import SILENT, Progress
from voten.scorer.shapley import MOST_HEARD
from voten.voting.explain.exact import ExactShapley
from voten.voting.explain.expectations import measure_background
from voten.voting.explain.nodes import Fitted, Predictor
from voten.voting.explain.relevance import Attribution, paper, sensitivity
from voten.voting.explain.shapley import PERMUTATIONS, shapley, shapley_against
from voten.voting.explain.stable import stable
from voten.voting.explain.weighting import spread_by_weight
from voten.voting.network import VotingNetwork

# paper and shapley hold every vote at once.
BATCH_ROWS = {"stable": 4096, "sa": 4096, "paper": 256, "shapley": 256}
RULES = ("exact", "stable", "paper", "shapley")
SHAPLEY_BACKGROUND_ROWS = 100  # at most: the work grows with them
IMPORTANCE_ROWS = 2000


class AnyExplainer(Protocol):
    rule: str
    batch_rows: int

    def __call__(self, values: Tensor, classes: Tensor) -> Attribution: ...


class Explainer:
    def __init__(
        self,
        network: VotingNetwork,
        rule: str,
        permutations: int = PERMUTATIONS,
        *,
        halfway: bool = True,
        background: Tensor | None = None,
    ) -> None:
        reuse_freed_memory()
        # The rules that divide by small differences need double precision.
        self.network = network.in_double() if rule in ("stable", "paper") else network
        self.rule, self.permutations, self.halfway = rule, permutations, halfway
        self.batch_rows, self.background = BATCH_ROWS[rule], background

    def __call__(self, values: Tensor, classes: Tensor) -> Attribution:
        values = values.to(self.network.layers[0].constant)
        if self.background is not None:
            return shapley_against(self.network, values, classes, self.background, self.permutations)
        if self.rule == "shapley":
            return shapley(self.network, values, classes, self.permutations)
        if self.rule == "stable":
            return stable(self.network, values, classes, halfway=self.halfway)
        return {"paper": paper, "sa": sensitivity}[self.rule](self.network, values, classes)


def choose_explainer(
    run: Fitted,
    rule: str | None = None,
    background: Rows | None = None,
    permutations: int = PERMUTATIONS,
    halfway: bool = True,
    progress: Progress = SILENT,
) -> AnyExplainer:
    """By default `exact` for a glass network, against the training rows; and `stable` for any other."""
    rule = rule or ("exact" if run.glass else "stable")
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    if rule == "exact" and not run.glass:
        raise VotenError(
            f"The rule `exact` needs a glass network, whose concepts hear at most {MOST_HEARD} features. This is none. "
            "Use --rule shapley, or train with model=voten_glass."
        )
    if background and rule not in ("exact", "shapley"):
        raise VotenError(f"The rule `{rule}` starts from the mean votes, and takes no background. Use --rule shapley.")
    if rule == "exact":
        given = measure_background(run.network, background.values) if background else None
        return ExactShapley(run.network, given or run.background)
    if not background:
        return Explainer(run.network, rule, permutations, halfway=halfway)
    if len(background) > SHAPLEY_BACKGROUND_ROWS:
        progress.notice(
            f"shapley takes {SHAPLEY_BACKGROUND_ROWS} evenly spaced rows of the background's {len(background):,}."
        )
    return Explainer(run.network, rule, permutations, background=background.spread(SHAPLEY_BACKGROUND_ROWS).values)


@dataclass(frozen=True)
class AttributedRows:
    rows: Rows
    classes: Tensor  # [row]: whose score is shared out
    relevance: Attribution


def classes_to_explain(run: Predictor, rows: Rows, label: str | None) -> Tensor:
    """The class that the user named, or else each row's predicted one."""
    if label is not None:
        return torch.full((len(rows),), run.encoding.class_number(label))
    if run.encoding.task == "regression":
        return torch.ones(len(rows), dtype=torch.int64)
    logits = class_logits(run.network.logits(rows.values))
    if run.encoding.threshold is None:
        return logits.argmax(1)
    return (logits.double().softmax(1)[:, 1] >= run.encoding.threshold).long()


def attribute(
    run: Predictor,
    explainer: AnyExplainer,
    chunks: Iterable[Rows],
    label: str | None,
    progress: Progress = SILENT,
    total: int | None = None,
) -> Iterator[AttributedRows]:
    """A batch at a time, so that memory does not grow with the rows. `total` counts them, if that is known."""
    done, task = 0, f"Explaining ({explainer.rule})"
    for chunk in chunks:
        for rows in chunk.batches(explainer.batch_rows):
            classes = classes_to_explain(run, rows, label)
            found = explainer(rows.values, classes)
            if offset := run.encoding.target_offset:
                found = replace(found, base=found.base.double() + offset, score=found.score.double() + offset)
            yield AttributedRows(rows, classes, found)
            done += len(rows)
            progress.update(task, done, total, f"{done:,} rows")
    progress.update(task, done, done, f"{done:,} rows")


def importances(run: Fitted) -> Array:
    """`[feature]`: the mean size of its relevance over the training rows."""
    values = spread_by_weight(
        run.sample["train"], IMPORTANCE_ROWS if run.glass else run.network.affordable(IMPORTANCE_ROWS)
    )
    rows = Rows(values, torch.full((len(values),), -1), torch.arange(len(values)))
    return gathered(attribute(run, choose_explainer(run), [rows], None)).relevance.values.abs().mean(0).numpy()


def gathered(parts: Iterable[AttributedRows]) -> AttributedRows:
    """All batches as one."""
    rows, classes, found = zip(*((part.rows, part.classes, part.relevance) for part in parts), strict=True)
    values, base, score = (torch.cat([getattr(x, name) for x in found]) for name in ("values", "base", "score"))
    return AttributedRows(Rows.joined(*rows), torch.cat(classes), Attribution(values, base, score))
