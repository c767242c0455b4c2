"""Scores that mislead: from few rows, of a model that never predicts a class, and of one that only guesses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.errors import listed
from voten.judging.thresholds import decided
from voten.names import METRIC_NAMES, score_text
from voten.notices.notice import Notice, counted, in_python
from voten.runs.base import BaseRun

FEW_ROWS, FEW_OF_A_CLASS = 30, 10
ENOUGH_MISSES, RARE = 5, 0.2  # fewer misses count only for a class that is so rare beside the commonest
EVIDENCE = 2.0  # nats by which the model must beat guessing. Chance gives that less than one time in seven


@dataclass(frozen=True)
class Trial:
    """How a run did on some rows."""

    run: BaseRun
    row: str  # what to call one, such as "test row"
    scored: Rows
    logits: Tensor
    scores: dict[str, float]  # after a refit, those from before it
    threshold: float | None = None

    @property
    def labels(self) -> Tensor:
        return self.scored.labels

    @property
    def rows(self) -> str:
        return counted(len(self.labels), self.row)


def few_rows(labels: Tensor, classes: list[str], row: str) -> Iterator[Notice]:
    basis = ""
    if 0 < len(labels) < FEW_ROWS:
        basis = f"The scores rest on only {counted(len(labels), row)}"
    elif len(classes) == 2 and 0 < (sizes := labels.bincount(minlength=2)).min() < FEW_OF_A_CLASS:
        rare = f"{counted(int(sizes.min()), row)} of the class '{classes[sizes.argmin()]}'"
        basis = f"AUC and average precision rest on only {rare}"
    if basis:
        yield Notice(kind="few_test_rows", message=f"{basis}, so other rows may give quite different ones.")


def never_predicted(trial: Trial) -> Iterator[Notice]:
    run, classes = trial.run, trial.run.encoding.classes
    if not classes:
        return
    sizes = trial.labels.bincount(minlength=len(classes))
    predicted = decided(trial.logits, classes, trial.threshold).bincount(minlength=len(classes))
    trained = run.sample["train"].labels.bincount(minlength=len(classes))
    missed = (predicted == 0) & (sizes >= torch.where(trained < RARE * trained.max(), 1, ENOUGH_MISSES))
    if names := [f"'{classes[n]}' (true of {int(sizes[n]):,})" for n in missed.nonzero()[:, 0].tolist()]:
        remedy = "Train on more such rows, or"
        if run.config.dataset.table and not run.config.dataset.table.class_weights:
            remedy = "Pass a sample_weight, or" if in_python(run.config) else "Train with --class-weight balanced, or"
        yield Notice(
            kind="never_predicted",
            message=f"On {trial.rows}, the model never predicts the {'class' if len(names) == 1 else 'classes'} "
            f"{listed(names, most=5)}, which accuracy can hide. {remedy} set a threshold of your own on the "
            f"probabilities{'' if len(classes) > 2 or in_python(run.config) else ', with --threshold'}.",
        )


def guessed_logits(run: BaseRun, rows: Rows) -> Tensor:
    """Guessing is to predict the training rows' mean, or their shares of the classes."""
    objective, train = run.encoding.objective, run.sample["train"]
    centre, scale = objective.standardisation(train.labels)
    rates = replace(train, weights=None).per_unit(objective)
    return rows.exposed((centre + scale * objective.prior(rates.labels, rates.weights).double()).expand(len(rows), -1))


def guessing(trial: Trial) -> Iterator[Notice]:
    run, objective, train = trial.run, trial.run.encoding.objective, trial.run.sample["train"]
    metric, guess = objective.loss_metric, guessed_logits(run, trial.scored)
    own, guessed = trial.scores[metric], objective.score(metric, guess, trial.labels)
    if not own or not guessed:
        return
    evidence, ranks_well = _evidence(trial, guess, own, guessed), _ranks_well(trial)
    worse = evidence < -EVIDENCE and own > 1.1 * guessed
    # Weights move the probabilities on purpose.
    if evidence > EVIDENCE or (own < guessed / 2) or (ranks_well and (train.weights is not None or not worse)):
        return
    verdict = "worse than" if worse else "not clearly better than" if evidence > 0 else "no better than"
    subject = "It ranks rows better than chance, but as probabilities its answers are" if ranks_well else "The model is"
    advice = " Check the settings, such as the learning rate." if own > 2 * guessed and run.history else ""
    yield Notice(
        kind="guessing",
        message=f"{subject} {verdict} guessing: on {trial.rows} its {METRIC_NAMES[metric]} is "
        f"{score_text(metric, own)}, and one answer for all gets {score_text(metric, guessed)}. That is no ground to "
        f"rely on {'them' if ranks_well else 'its predictions or its explanations'}.{advice}",
    )


def _evidence(trial: Trial, guess: Tensor, own: float, guessed: float) -> float:
    """The model's gain in likelihood over guessing. Where the loss gives no likelihood, the rows' gains stand in."""
    objective, rows = trial.run.encoding.objective, len(trial.labels)
    if objective.loss_metric in ("log_loss", "rmse"):
        return rows * (guessed - own if trial.run.encoding.classes else math.log(guessed / own))
    gains = objective.losses(guess, trial.labels) - objective.losses(trial.logits.double(), trial.labels)
    return float((rows * gains.mean() * gains.mean().abs() / (2 * gains.var(correction=0))).nan_to_num(0.0))


def _ranks_well(trial: Trial) -> bool:
    """Whether the AUC is over two standard errors above a half."""
    if "auc" not in trial.scores:
        return False
    rows, sizes = len(trial.labels), torch.unique(trial.labels, return_counts=True)[1].numpy()
    return len(sizes) > 1 and trial.scores["auc"] > 0.5 + 2 * math.sqrt(np.mean(rows / (12 * sizes * (rows - sizes))))
