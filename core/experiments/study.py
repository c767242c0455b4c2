"""A study's trials, the file that keeps them, and Optuna's choice of the next one."""

import json
import warnings
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from voten.config.words import Space, Span
from voten.errors import VotenError, from_extra
from voten.files import to_json, write_text
from voten.integrity import reading
from voten.metrics import merit

STUDY = "study.json"
DRAWS = 100  # in a row that give nothing new, after which the space counts as used up

Values = dict[str, Any]  # by key. With none, the trial has the model's own settings


@dataclass(frozen=True)
class Trial:
    number: int
    values: Values
    score: float  # on the validation rows
    seconds: float


def as_words(values: Values) -> list[str]:
    return [f"{key}={value}" for key, value in values.items()]


def optuna() -> Any:
    module = from_extra("optuna", "tune", "To tune")
    module.logging.set_verbosity(module.logging.ERROR)
    return module


@dataclass
class Study:
    folder: Path
    identity: str  # of the data, the settings, the space and the metric
    space: Space
    metric: str
    trials: list[Trial] = field(default_factory=list)  # the finished ones

    def open(self) -> None:
        """Take up the trials that the folder holds, or claim it."""
        path = self.folder / STUDY
        if not path.exists():
            self._save()
            return
        with reading(path):
            saved = json.loads(path.read_bytes())
            identity, self.trials = saved["identity"], [Trial(**trial) for trial in saved["trials"]]
        if identity != self.identity:
            raise VotenError(f"{self.folder} holds a study of other data, settings or scores. Choose another --out.")

    def add(self, values: Values, score: float, seconds: float) -> None:
        self.trials.append(Trial(len(self.trials) + 1, values, score, seconds))
        self._save()

    def _save(self) -> None:
        record = {"identity": self.identity, "metric": self.metric, "trials": list(map(asdict, self.trials))}
        write_text(self.folder / STUDY, to_json(record, indent=1) + "\n")

    def ranked(self) -> list[Trial]:
        """The best first. Of equals, the earlier."""
        return sorted(self.trials, key=lambda trial: -merit(self.metric, trial.score))

    def suggest(self, unscored: Collection[Values], seed: int) -> Values | None:
        """Values that are neither among the trials nor `unscored`. They depend on nothing else, so a study resumes."""
        library = optuna()
        spread = {key: _distribution(library.distributions, values) for key, values in self.space.items()}
        taken = [*(trial.values for trial in self.trials), *unscored]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", library.exceptions.ExperimentalWarning)
            sampler = library.samplers.TPESampler(multivariate=True, seed=(seed * 1_000_003 + len(taken)) % 2**32)
        search = library.create_study(direction="maximize", sampler=sampler)
        for trial in (x for x in self.trials if x.values):
            value = merit(self.metric, trial.score)
            search.add_trial(library.trial.create_trial(params=trial.values, distributions=spread, value=value))
        for draw in range(DRAWS):
            values = {key: _rounded(x, self.space[key]) for key, x in search.ask(spread).params.items()}
            if values not in taken:
                return values
            if draw == 5:  # it keeps to what it knows, as it will in a small space
                search.sampler = library.samplers.RandomSampler(len(taken))
        return None


def _distribution(kinds: Any, values: Span | list[str]) -> Any:
    if isinstance(values, list):
        return kinds.CategoricalDistribution(values)
    if values.step:
        return kinds.IntDistribution(values.low, values.high, log=values.log, step=values.step)
    return kinds.FloatDistribution(values.low, values.high, log=values.log)


def _rounded(value: Any, values: Span | list[str]) -> Any:
    """To three digits, for people to read and to type."""
    if isinstance(values, list) or values.step:
        return value
    return min(max(float(f"{value:.3g}"), values.low), values.high)
