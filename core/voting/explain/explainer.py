"""A voting network's relevance rules, and the choice among them."""

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.errors import VotenError, unknown
from voten.explaining.attribution import Attribution, Explainer, attribute, gathered
from voten.explaining.weighting import mean_over_rows, spread_by_weight
from voten.memory import reuse_freed_memory
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.scorer.shapley import MOST_HEARD
from voten.voting.explain.exact import ExactShapley
from voten.voting.explain.expectations import measure_background
from voten.voting.explain.nodes import Fitted
from voten.voting.explain.relevance import paper, sensitivity
from voten.voting.explain.shapley import PERMUTATIONS, shapley, shapley_against
from voten.voting.explain.stable import stable
from voten.voting.network import VotingNetwork

# paper and shapley hold every vote at once.
BATCH_ROWS = {"stable": 4096, "sa": 4096, "paper": 256, "shapley": 256}
RULES = ("exact", "stable", "paper", "shapley")
SHAPLEY_BACKGROUND_ROWS = 100  # at most: the work grows with them
IMPORTANCE_ROWS = 2000


class RuleExplainer:
    def __init__(
        self,
        network: VotingNetwork,
        rule: str,
        permutations: int = PERMUTATIONS,
        *,
        halfway: bool = True,
        background: Array | None = None,
    ) -> None:
        reuse_freed_memory()
        # The rules that divide by small differences need double precision.
        self.network = network.in_double() if rule in ("stable", "paper") else network
        self.rule, self.permutations, self.halfway = rule, permutations, halfway
        self.batch_rows, self.background = (
            BATCH_ROWS[rule],
            None if background is None else torch.from_numpy(background),
        )

    def __call__(self, values: Array, classes: Array) -> Attribution:
        return self._apply(torch.as_tensor(values).to(self.network.layers[0].constant), torch.as_tensor(classes))

    def _apply(self, values: Tensor, classes: Tensor) -> Attribution:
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
) -> Explainer:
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
        return RuleExplainer(run.network, rule, permutations, halfway=halfway)
    if len(background) > SHAPLEY_BACKGROUND_ROWS:
        progress.notice(
            f"shapley takes {SHAPLEY_BACKGROUND_ROWS} evenly spaced rows of the background's {len(background):,}."
        )
    return RuleExplainer(run.network, rule, permutations, background=background.spread(SHAPLEY_BACKGROUND_ROWS).values)


def importances(run: Fitted) -> Array:
    """`[feature]`: the mean size of its relevance over the training rows."""
    values = spread_by_weight(
        run.sample["train"], IMPORTANCE_ROWS if run.glass else run.network.affordable(IMPORTANCE_ROWS)
    )
    rows = Rows(values, np.full(len(values), -1), np.arange(len(values)))
    found = gathered(attribute(run, choose_explainer(run), [rows], None))
    return mean_over_rows(np.abs(found.relevance.values), None)
