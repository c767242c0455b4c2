"""A task's loss, gradient, link, prior and scores, in one object. `Encoding.objective` gives a model's own.

Shape:
    logits: `[row, output]`; labels and weights: `[row]`
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import nan, sqrt
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.errors import VotenError, listed
from voten.metrics import Array, auc, average_precision

Scorer = Callable[[Tensor], float]  # of logits

NORMAL_QUARTILES = 1.349  # standard deviations apart


class Objective(ABC):
    subject: str  # for messages
    metrics: tuple[str, ...]
    main_metric: str
    loss_metric: str  # the one that training lowers
    has_factors = False  # whether a prediction is the exponential of its logit, so that votes multiply it

    @abstractmethod
    def for_lightgbm(self) -> dict[str, Any]:
        """The settings that give LightGBM this loss."""

    @abstractmethod
    def link(self, logits: Tensor) -> Tensor:
        """The predictions, in double precision: a column for each class, or one for the quantity."""

    @abstractmethod
    def targets(self, labels: Tensor) -> Tensor:
        """What `link` would give if it knew the labels."""

    @abstractmethod
    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Each row's loss."""

    @abstractmethod
    def imitation_losses(self, logits: Tensor, taught: Tensor) -> Tensor:
        """Each row's loss against another model's logits."""

    @abstractmethod
    def prior(self, labels: Tensor, weights: Tensor | None) -> Tensor:
        """`[output]`: the logits that training starts from, on the scale of `standardisation`."""

    @abstractmethod
    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        """What depends only on the labels is worked out once, for those who score many candidates."""

    def gradient(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Of each row's loss, by its logits. This form holds wherever the link is the loss's natural one."""
        return (self.link(logits) - self.targets(labels))[:, -logits.shape[1] :].to(logits.dtype)

    def standardisation(self, labels: Tensor, weights: Tensor | None = None) -> tuple[float, float]:
        """The centre and the scale in which the labels are learned."""
        return 0.0, 1.0

    def rescaled(self, scale: float) -> "Objective":
        """The same objective for labels that are divided by `scale`."""
        return self

    def balancing_shift(self, logits: Tensor, labels: Tensor, weights: Tensor) -> float:
        """What to add to a student's logits, where imitating a teacher leaves them biased."""
        return 0.0

    def score(self, metric: str, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
        return self.scorer(metric, labels, weights)(logits.double()) if len(labels) else nan

    def mean_loss(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
        return mean(self.losses(logits.double(), labels), weights)

    def error(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
        """One figure by which to compare models as a ratio. It is 0 for a perfect one."""
        return self.mean_loss(logits, labels, weights)

    def scores(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> dict[str, float]:
        return {metric: self.score(metric, logits, labels, weights) for metric in self.metrics}

    def check_metric(self, metric: str, option: str) -> None:
        if metric not in ("loss", *self.metrics):
            raise VotenError(
                f"{metric} does not score {self.subject}. For {option}, choose from: {listed(self.metrics)}."
            )


class Classes(Objective):
    """Cross-entropy, for class numbers. Two classes may share one output: the second's lead over the first."""

    subject = "classes"
    metrics = ("accuracy", "auc", "ap", "log_loss")
    main_metric, loss_metric = "auc", "log_loss"

    def __init__(self, count: int, threshold: float | None = None) -> None:
        self.count, self.threshold = count, threshold

    def decisions(self, logits: Tensor) -> Tensor:
        """Each row's class: the likeliest, or the second of two wherever its probability reaches the threshold."""
        if self.threshold is None:
            return class_logits(logits).argmax(1)
        return (event_chances(logits) >= self.threshold).long()

    def for_lightgbm(self) -> dict[str, Any]:
        return {"objective": "binary"} if self.count == 2 else {"objective": "multiclass", "num_class": self.count}

    def link(self, logits: Tensor) -> Tensor:
        return class_logits(logits.double()).softmax(1)

    def targets(self, labels: Tensor) -> Tensor:
        return F.one_hot(labels, self.count).double()

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(class_logits(logits), labels, reduction="none")

    def imitation_losses(self, logits: Tensor, taught: Tensor) -> Tensor:
        return self.losses(logits, class_logits(taught).softmax(1))

    def prior(self, labels: Tensor, weights: Tensor | None) -> Tensor:
        logits = (labels.bincount(weights, self.count) + 1.0).log()
        return logits.diff() if self.count == 2 else logits - logits.mean()

    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        """AUC and AP are one against the rest, and a mean over the classes that some rows have and others lack."""
        if metric == "log_loss":
            return lambda logits: self.mean_loss(logits, labels, weights)
        if metric == "accuracy":
            return lambda logits: mean(self.decisions(logits) == labels, weights)
        measure = {"auc": auc, "ap": average_precision}[metric]
        present, own = (labels, None) if weights is None else (labels[weights > 0], weights.double().numpy())
        members = {label: (labels == label).numpy() for label in present.unique().tolist()}

        def ranking(logits: Tensor) -> float:
            if len(members) < 2:
                return nan
            if self.count == 2:  # the second's lead has its probability's order, and never saturates
                return measure(class_logits(logits).diff()[:, 0].contiguous().numpy(), members[1], own)
            chances = logits.softmax(1).T.contiguous().numpy()  # by row, so that equal rows round alike
            return sum(measure(chances[label], positive, own) for label, positive in members.items()) / len(members)

        return ranking

    def error(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
        """1 − AUC for two classes, if the rows have both, and otherwise the log loss."""
        if self.count == 2 and len(labels.unique()) == 2:
            return 1 - self.score("auc", logits, labels, weights)
        return super().error(logits, labels, weights)

    def confusion(self, decisions: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        """The rows, or their weight, by `[true class, predicted class]`."""
        pairs = labels * self.count + decisions
        return pairs.bincount(weights, self.count**2).view(self.count, self.count)


class Quantity(Objective):
    """Half the squared error. The one output is the prediction."""

    subject = "a quantity"
    metrics: tuple[str, ...] = ("rmse", "mae", "r2")
    main_metric, loss_metric = "r2", "rmse"

    def for_lightgbm(self) -> dict[str, Any]:
        return {"objective": "regression"}

    def link(self, logits: Tensor) -> Tensor:
        return logits.double()

    def targets(self, labels: Tensor) -> Tensor:
        return labels[:, None].double()

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        return (logits[:, 0] - labels).square() / 2

    def imitation_losses(self, logits: Tensor, taught: Tensor) -> Tensor:
        return self.losses(logits, taught[:, 0])

    def prior(self, labels: Tensor, weights: Tensor | None) -> Tensor:
        return torch.zeros(1)

    def standardisation(self, labels: Tensor, weights: Tensor | None = None) -> tuple[float, float]:
        spread = float(labels.double().std()) if weights is None else sqrt(variance(labels, weights))
        return mean(labels, weights), spread or 1.0

    def error(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
        return self.score(self.loss_metric, logits, labels, weights)

    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        spread = variance(labels, weights)

        def score(logits: Tensor) -> float:
            errors = self.link(logits)[:, 0] - labels
            if metric == "mae":
                return mean(errors.abs(), weights)
            squared = mean(errors.square(), weights)
            if metric == "rmse":
                return sqrt(squared)
            return 1 - squared / spread if spread else nan

        return score


class Tweedie(Quantity):
    """Half the deviance, with a log link. The power is 1 for Poisson's, and 2 for the gamma distribution's."""

    metrics = ("deviance", "rmse", "mae", "r2")
    main_metric = loss_metric = "deviance"
    has_factors = True

    def __init__(self, power: float) -> None:
        self.power = power

    def for_lightgbm(self) -> dict[str, Any]:
        if self.power in (1, 2):
            return {"objective": "poisson" if self.power == 1 else "gamma"}
        return {"objective": "tweedie", "tweedie_variance_power": self.power}

    def link(self, logits: Tensor) -> Tensor:
        return logits.double().exp()

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        logs, power = logits[:, 0], self.power
        labels = labels.to(logs)
        if power == 1:
            return torch.xlogy(labels, labels) - labels * (logs + 1) + logs.exp()
        if power == 2:
            return labels * (-logs).exp() + logs - labels.log() - 1
        own: Tensor = labels ** (2 - power) / ((1 - power) * (2 - power))
        return own - labels * ((1 - power) * logs).exp() / (1 - power) + ((2 - power) * logs).exp() / (2 - power)

    def imitation_losses(self, logits: Tensor, taught: Tensor) -> Tensor:
        return self.losses(logits, taught[:, 0].exp())

    def gradient(self, logits: Tensor, labels: Tensor) -> Tensor:
        return super().gradient(logits, labels) * ((1 - self.power) * logits).exp()

    def prior(self, labels: Tensor, weights: Tensor | None) -> Tensor:
        return torch.tensor([np.average(labels.double(), weights=weights)]).log().float()

    def standardisation(self, labels: Tensor, weights: Tensor | None = None) -> tuple[float, float]:
        return 0.0, 1.0

    def balancing_shift(self, logits: Tensor, labels: Tensor, weights: Tensor) -> float:
        predicted = self.link(logits)[:, 0]
        weights = weights * predicted ** (1 - self.power)
        return float(((weights * labels).sum() / (weights * predicted).sum()).log())

    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        if metric == "deviance":
            return lambda logits: 2 * self.mean_loss(logits, labels, weights)
        return super().scorer(metric, labels, weights)


class Huber(Quantity):
    """Half the squared error up to `delta`, and a straight line beyond."""

    metrics = ("huber_loss", "rmse", "mae", "r2")
    main_metric = loss_metric = "huber_loss"

    def __init__(self, delta: float) -> None:
        self.delta = delta

    def for_lightgbm(self) -> dict[str, Any]:
        return {"objective": "huber", "alpha": self.delta}

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.huber_loss(logits[:, 0], labels.to(logits), reduction="none", delta=self.delta)

    def gradient(self, logits: Tensor, labels: Tensor) -> Tensor:
        return super().gradient(logits, labels).clamp(-self.delta, self.delta)

    def standardisation(self, labels: Tensor, weights: Tensor | None = None) -> tuple[float, float]:
        middle = float(labels.median() if weights is None else quantiles(labels.numpy(), 0.5, weights))
        return middle, robust_spread(labels.numpy(), weights)

    def rescaled(self, scale: float) -> "Huber":
        return Huber(self.delta / scale)

    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        if metric == "huber_loss":
            return lambda logits: self.mean_loss(logits, labels, weights)
        return super().scorer(metric, labels, weights)


class Quantile(Quantity):
    """The pinball loss, which is least where the share `level` of the labels lie below the prediction."""

    subject = "a quantile"
    metrics = ("pinball_loss",)
    main_metric = loss_metric = "pinball_loss"

    def __init__(self, level: float) -> None:
        self.level = level

    def for_lightgbm(self) -> dict[str, Any]:
        return {"objective": "quantile", "alpha": self.level}

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        above = labels - logits[:, 0]
        return torch.maximum(self.level * above, (self.level - 1) * above)

    def imitation_losses(self, logits: Tensor, taught: Tensor) -> Tensor:
        return (logits - taught)[:, 0].abs() / 2  # the teacher's answer is the quantile already

    def gradient(self, logits: Tensor, labels: Tensor) -> Tensor:
        return (logits > labels[:, None]).to(logits) - self.level

    def standardisation(self, labels: Tensor, weights: Tensor | None = None) -> tuple[float, float]:
        return float(quantiles(labels.numpy(), self.level, weights)), robust_spread(labels.numpy(), weights)

    def balancing_shift(self, logits: Tensor, labels: Tensor, weights: Tensor) -> float:
        return float(quantiles((labels - logits[:, 0]).numpy(), self.level, weights))

    def scorer(self, metric: str, labels: Tensor, weights: Tensor | None = None) -> Scorer:
        if metric == "share_below":
            return lambda logits: mean(labels <= logits[:, 0], weights)
        return lambda logits: self.mean_loss(logits, labels, weights)

    def scores(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> dict[str, float]:
        return {x: self.score(x, logits, labels, weights) for x in (*self.metrics, "share_below")}


def mean(values: Tensor, weights: Tensor | None) -> float:
    if weights is None:
        return float(values.double().mean())
    return float((values.double() * weights).sum() / weights.double().sum())


def variance(values: Tensor, weights: Tensor | None) -> float:
    shifted = values.double() - values[:1]  # so that equal values give exactly 0
    return mean((shifted - mean(shifted, weights)).square(), weights)


def quantiles(values: Array, levels: Any, weights: Tensor | Array | None) -> Any:
    if weights is None:
        return np.quantile(values, levels)
    return np.quantile(values, levels, weights=np.asarray(weights), method="inverted_cdf")


def robust_spread(values: Array, weights: Tensor | Array | None = None) -> float:
    """The standard deviation of normal values, measured so that a few wild ones do not move it."""
    low, middle, high = quantiles(values.astype(float), [0.25, 0.5, 0.75], weights)
    return float((high - low) / NORMAL_QUARTILES or np.average(np.abs(values - middle), weights=weights) or 1.0)


def class_logits(logits: Tensor) -> Tensor:
    """One column per class, also where two classes share one output."""
    return F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def event_chances(logits: Tensor) -> Tensor:
    """Of the second of two classes."""
    return class_logits(logits.double()).diff()[:, 0].sigmoid()
