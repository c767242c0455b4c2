"""A voting network's relevance rules, and the choice among them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from voten.errors import VotenError, unknown
from voten.explaining.attribution import PERMUTATIONS, Attribution, Rule
from voten.memory import reuse_freed_memory
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.voting.explain.relevance import paper, sensitivity
from voten.voting.explain.shapley import shapley, shapley_against
from voten.voting.explain.stable import stable
from voten.voting.network import VotingNetwork

# paper and shapley hold every vote at once.
BATCH_ROWS = {"stable": 4096, "sa": 4096, "paper": 256, "shapley": 256}
RULES = ("exact", "stable", "paper", "shapley")
SHAPLEY_BACKGROUND_ROWS = 100  # at most: the work grows with them

Inputs = Callable[[Array], Array]  # from encoded rows to the network's


class RuleExplainer:
    def __init__(
        self,
        network: VotingNetwork,
        rule: str,
        permutations: int = PERMUTATIONS,
        *,
        halfway: bool = True,
        background: Array | None = None,
        inputs: Inputs = np.asarray,
    ) -> None:
        reuse_freed_memory()
        # The rules that divide by small differences need double precision.
        self.network = network.in_double() if rule in ("stable", "paper") else network
        self.rule, self.permutations, self.halfway, self.inputs = rule, permutations, halfway, inputs
        self.batch_rows, self.background = (
            BATCH_ROWS[rule],
            None if background is None else torch.from_numpy(background),
        )

    def __call__(self, values: Array, classes: Array) -> Attribution:
        rows = torch.as_tensor(self.inputs(values)).to(self.network.layers[0].constant)
        return self._apply(rows, torch.as_tensor(classes))

    def _apply(self, values: Tensor, classes: Tensor) -> Attribution:
        if self.background is not None:
            return shapley_against(self.network, values, classes, self.background, self.permutations)
        if self.rule == "shapley":
            return shapley(self.network, values, classes, self.permutations)
        if self.rule == "stable":
            return stable(self.network, values, classes, halfway=self.halfway)
        return {"paper": paper, "sa": sensitivity}[self.rule](self.network, values, classes)


def network_explainer(
    network: VotingNetwork, rule: Rule, progress: Progress = SILENT, inputs: Inputs = np.asarray
) -> RuleExplainer:
    name, background = rule.name or "stable", rule.background
    if name == "exact":
        raise VotenError(
            "The rule `exact` needs a readable model, and this is none. "
            "Use --rule shapley, or train with model=voten_glass."
        )
    if name not in BATCH_ROWS:
        raise unknown("rule", name, RULES)
    if not background:
        return RuleExplainer(network, name, rule.permutations, halfway=rule.halfway, inputs=inputs)
    if name != "shapley":
        raise VotenError(f"The rule `{name}` starts from the mean votes, and takes no background. Use --rule shapley.")
    if len(background) > SHAPLEY_BACKGROUND_ROWS:
        progress.notice(
            f"shapley takes {SHAPLEY_BACKGROUND_ROWS} evenly spaced rows of the background's {len(background):,}."
        )
    return RuleExplainer(network, name, rule.permutations, background=background.spread(SHAPLEY_BACKGROUND_ROWS).values)
