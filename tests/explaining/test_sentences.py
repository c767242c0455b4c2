"""Every claim of every sentence, read from its words and tried with `predict`. All rows are synthetic."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from builders import QUICK, TASKS, frame_for, glass_run, terms_run
from voten import VotenRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OPENING = (
    r"(?:On average, (?:with its [^,]+, )?c|C)hanging "
    r"(?P<name>.+?)(?: through (?P<left>.+?))? (?P<rest>from .*)\."
)
CHANGE = r"from (.+?) to (.+?)(?: (?:multiplies|moves) .+?)? by (\S+?)(?:, (?:and )?(?=from)|$)"
PAIR = r"from (.+?) to (.+?) (?:multiplies|moves) .+? by (\S+) where (.+) is (.+), and by (\S+) where it is (.+)"
OPERATIONS = {" / ": (np.divide, np.multiply), " · ": (np.multiply, np.divide)}


class Reader:
    """Knows only the words, the training rows and the predictions."""

    def __init__(self, model, rows, output=0):
        self.model, self.rows, self.output = model, rows, output

    def scores(self, rows):
        if not hasattr(self.model, "classes_"):
            return np.log(self.model.predict(rows)) if self.multiplies else self.model.predict(rows)
        logs = np.log(self.model.predict_proba(rows))
        return np.diff(logs)[:, 0] if logs.shape[1] == 2 else logs[:, self.output] - logs.mean(1)

    def column(self, name):
        if name in self.rows:
            return self.rows[name]
        [sign] = [sign for sign in OPERATIONS if sign in name]
        return OPERATIONS[sign][0](*(self.rows[x] for x in name.split(sign)))

    def with_value(self, name, text):
        value = np.nan if text == "missing" else float(text) if self.column(name).dtype.kind in "if" else text
        if name in self.rows:
            return self.rows.assign(**{name: value})
        [sign] = [sign for sign in OPERATIONS if sign in name]
        left, right = name.split(sign)
        return self.rows.assign(**{left: OPERATIONS[sign][1](value, self.rows[right])})

    def where(self, name, words, other):
        column = self.column(name)
        if found := re.fullmatch(r"under (\S+)|(\S+) or more", words):
            return column < float(found[1]) if found[1] else column >= float(found[2])
        special = {"missing": column.isna, "known": column.notna, "anything else": lambda: ~self.where(name, other, "")}
        return special[words]() if words in special else column.astype(str) == words

    def claims(self, sentence):
        """For each: the change that it states, and that of each row that it speaks of."""
        self.multiplies, (name, _, rest) = "multiplies" in sentence, re.fullmatch(OPENING, sentence).groups()

        def rises(start, end):
            return pd.Series(self.scores(self.with_value(name, end)) - self.scores(self.with_value(name, start)))

        def stated(text):
            size = float(text.replace(",", "").replace("−", "-"))
            return np.log(size) if self.multiplies else size

        if pair := re.fullmatch(PAIR, rest):
            start, end, size, by, words, other_size, other = pair.groups()
            yield stated(size), rises(start, end)[self.where(by, words, other)]
            yield stated(other_size), rises(start, end)[self.where(by, other, words)]
            return
        for start, end, size in re.findall(CHANGE, rest):
            known = slice(None) if name in self.rows else self.column(name).notna() & (self.column(name) != 0)
            yield stated(size), rises(start, end)[known]


def training_rows(run):
    columns = zip(run.encoding.features, run.sample["train"].values.T, strict=True)
    return pd.DataFrame(
        {
            x.name: list(map(x.show, y)) if x.levels else [float(x.written(z).replace("missing", "nan")) for z in y]
            for x, y in columns
        }
    )


def assert_true(sentence, reader):
    claims = list(reader.claims(sentence))
    assert claims, sentence
    for stated, rises in claims:
        told = rises.mean() if sentence.startswith("On average") else rises.to_numpy()
        np.testing.assert_allclose(
            told, stated, atol=0.055 if reader.multiplies else 3e-3, rtol=0.006, err_msg=sentence
        )


@pytest.mark.parametrize("make", [terms_run, glass_run])
@pytest.mark.parametrize("task", TASKS)
def test_predict_bears_out_every_sentence_of_a_random_model(task, make):
    run = make(frame_for(task), Path("run"))
    found, model, rows = run.effects(), load("run"), training_rows(run)
    assert len(found.effects + found.interactions) == len(run.model.terms)
    for term in found.effects + found.interactions:
        for output, sentence in enumerate(term.sentences):
            assert_true(sentence, Reader(model, rows, output))


def test_that_only_young_men_carry_extra_risk_is_found_and_said_in_one_sentence():
    random, count = np.random.default_rng(0), 12_000
    X = pd.DataFrame({"age": random.integers(18, 70, count), "sex": random.choice(["female", "male"], count)})
    X["power"] = random.gamma(9, 10, count).round()
    rates = np.exp(0.005 * X.power - 1.5) * np.where((X.age < 28) & (X.sex == "male"), 2.5, 1)
    model = VotenRegressor(objective="poisson", settings=QUICK).fit(X, random.poisson(rates))
    [sentence] = model.interactions().sentence.unique()
    said = (
        r"On average, changing sex from female to male multiplies the predicted target by (\S+) where age is under 28, "
    )
    young, others = re.fullmatch(said + r"and by (\S+) where it is 28 or more\.", sentence).groups()
    assert (float(young), float(others)) == (pytest.approx(2.5, abs=0.35), pytest.approx(1, abs=0.1))

    reader = Reader(model, training_rows(model.run_))
    assert model.effects("power").sentence[0].startswith("Changing power")  # so it holds for every row
    for own in [sentence, *model.effects().sentence.unique()]:
        assert_true(own, reader)


def test_a_wrong_sentence_would_be_caught():
    run = terms_run(frame_for("regression"), Path("run"))
    sentence = run.effects().interactions[0].sentence
    with pytest.raises(AssertionError):
        assert_true(sentence.translate(str.maketrans("+−", "−+")), Reader(load("run"), training_rows(run)))
