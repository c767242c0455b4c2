"""The readable model on Adult in production, beside a LightGBM that is as accurate."""

import itertools
import json
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from harness import RUNS, fresh, main, measured, timed
from suite import fitted_glass
from voten import VotenClassifier, scorer
from voten.api.many_rows import model_for

SINGLE_ROWS = 500
MANY_ROWS = 1_000_000
REPEATS = 9
SHORTFALLS = [0.0, 0.001]  # by which the peer's AUC may be behind. The second allows a much smaller one

START_SCORER = """
import json, sys, time
started = time.perf_counter()
from voten import scorer
scorer.load(sys.argv[1]).predict(json.loads(sys.argv[2]))
print(json.dumps({"seconds": time.perf_counter() - started}))
"""
START_LIGHTGBM = """
import json, sys, time
started = time.perf_counter()
import lightgbm, numpy
lightgbm.Booster(model_file=sys.argv[1]).predict(numpy.array([json.loads(sys.argv[2])]))
print(json.dumps({"seconds": time.perf_counter() - started}))
"""
TIME_LLEAVES = """
import sys, timeit
import lleaves, numpy
model, rows = lleaves.Model(model_file=sys.argv[1]), numpy.load(sys.argv[2])
model.compile()
print(numpy.median(timeit.repeat(lambda: model.predict(rows, n_jobs=int(sys.argv[3])), number=1, repeat=9)))
"""


class Pair(NamedTuple):
    ours: VotenClassifier
    theirs: lightgbm.LGBMClassifier
    run: Path
    trees: Path
    raw: pd.DataFrame  # the test rows
    typed: pd.DataFrame  # with categories, as LightGBM takes them
    coded: np.ndarray
    aucs: dict[str, float]


@cache
def _glass():
    ours, *others = fitted_glass("adult")
    return ours, ours.save(fresh("adult")), *others


@cache
def pair(shortfall=SHORTFALLS[-1]):
    ours, run, table, train, test = _glass()
    both = pd.concat([train, test])
    labels = both.pop(table["target"]) == ours.classes_[1]
    typed = both.astype(dict.fromkeys(both.select_dtypes("str"), "category"))
    typed_train, typed_test, truth = typed[: len(train)], typed[len(train) :], labels[len(train) :]
    auc = roc_auc_score(truth, ours.predict_proba(test)[:, 1])
    theirs = _smallest_lightgbm(typed_train, labels[: len(train)], typed_test, truth, auc - shortfall)
    theirs.booster_.save_model(trees := RUNS / f"adult-lightgbm-{shortfall}.txt")
    coded = typed_test.assign(**{x: typed_test[x].cat.codes for x in typed.select_dtypes("category")}).to_numpy(float)
    aucs = {"voten": auc, "lightgbm": roc_auc_score(truth, theirs.predict_proba(typed_test)[:, 1])}
    return Pair(ours, theirs, run, trees, both[len(train) :], typed_test, coded, aucs)


def _smallest_lightgbm(train, labels, test, truth, auc):
    """The one with the fewest splits to pass that reaches `auc`. Choosing it on the test rows favours the peer."""
    reaching = []
    for leaves, rate in itertools.product([4, 8, 16, 32], [0.05, 0.1, 0.2, 0.4]):
        settings = {"num_leaves": leaves, "learning_rate": rate, "n_jobs": 1, "verbose": -1}
        model = lightgbm.LGBMClassifier(n_estimators=1000, **settings)
        model.fit(train, labels, eval_set=[(test, truth)], eval_metric="auc")
        if reached := np.flatnonzero(np.array(model.evals_result_["valid_0"]["auc"]) >= auc).tolist():
            reaching.append(settings | {"n_estimators": reached[0] + 1})
    best = min(reaching, key=lambda x: x["n_estimators"] * np.log2(x["num_leaves"]))
    return lightgbm.LGBMClassifier(**best).fit(train, labels)


def _against(ours, theirs):
    return {"voten": ours, "peer": theirs, "ratio": ours / theirs}


def _seconds_a_row(predict, rows):
    return timed(lambda: [predict(row) for row in rows], REPEATS)[1] / len(rows)


def models():
    return {
        shortfall: {"test_auc": both.aucs, "trees": both.theirs.n_estimators, "leaves": both.theirs.num_leaves}
        for shortfall, both in zip(SHORTFALLS, map(pair, SHORTFALLS), strict=True)
    }


def scorer_row():
    """Seconds for one row: ours from a dict of raw values, and the Booster's from a ready array."""
    both, loaded = pair(), scorer.load(pair().run)
    rows, arrays = both.raw[:SINGLE_ROWS].to_dict("records"), both.coded[:SINGLE_ROWS, None]
    booster = both.theirs.booster_
    theirs = _seconds_a_row(lambda row: booster.predict(row, num_threads=1), arrays)
    with_reasons = _seconds_a_row(lambda row: loaded.predict(row, reasons=4), rows)
    return _against(_seconds_a_row(loaded.predict, rows), theirs) | {"with_reasons": with_reasons}


def scorer_start():
    """Import, load and first row, each in a new process. `alone` is LightGBM without scikit-learn and pandas."""
    both = pair()
    row, array = both.raw.iloc[0].to_json(), json.dumps(both.coded[0].tolist())
    commands = {
        "voten": [sys.executable, "-c", START_SCORER, both.run, row],
        "lightgbm": [sys.executable, "-c", START_LIGHTGBM, both.trees, array],
        "alone": [_python_with_lleaves(), "-c", START_LIGHTGBM, both.trees, array],
    }
    found = {name: pd.DataFrame([measured(*x) for _ in range(REPEATS)]).median() for name, x in commands.items()}
    ratios = {name: found["voten"].seconds / found[name].seconds for name in ("lightgbm", "alone")}
    return {name: x.to_dict() for name, x in found.items()} | {"ratios": ratios}


def estimator_row():
    """Seconds for `predict_proba` of a frame of one row."""
    both = pair()
    ours = _seconds_a_row(both.ours.predict_proba, [both.raw[x : x + 1] for x in range(SINGLE_ROWS)])
    return _against(
        ours, _seconds_a_row(both.theirs.predict_proba, [both.typed[x : x + 1] for x in range(SINGLE_ROWS)])
    )


def million_rows():
    """Seconds from encoded rows to probabilities, with as many threads as torch has."""
    return {shortfall: _million_rows(pair(shortfall)) for shortfall in SHORTFALLS}


def _million_rows(both):
    model, picks = both.ours.run_.model, np.random.default_rng(0).integers(len(both.raw), size=MANY_ROWS)
    rows = both.ours.run_.sample["train"].values
    rows = rows[picks % len(rows)]
    ours = timed(lambda: expit(model_for(len(rows), model).logits(rows)), REPEATS)[1]
    with tempfile.TemporaryDirectory() as folder:
        np.save(coded := Path(folder, "rows.npy"), both.coded[picks])
        command = [_python_with_lleaves(), "-c", TIME_LLEAVES, both.trees, coded, str(torch.get_num_threads())]
        return _against(ours, float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


@cache
def _python_with_lleaves():
    """lleaves needs an older llvmlite than Numba does."""
    python = RUNS / "lleaves" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    wanted = ["lleaves", "llvmlite<0.45", f"lightgbm=={lightgbm.__version__}"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
    return python


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([models, scorer_row, scorer_start, estimator_row, million_rows])
