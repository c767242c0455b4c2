"""Whether the readable model finds the rules that synthetic tables follow."""

import warnings

import numpy as np
import pandas as pd

from harness import main
from voten import VotenRegressor
from voten.additive.effects import effect, margin

ROWS, SEEDS = 3000, range(100, 110)  # other seeds tuned the learner


def columns(random, rows):
    """Four numbers and a column of levels, and five columns of noise."""
    frame = pd.DataFrame({"a": random.lognormal(0, 0.5, rows), "b": random.lognormal(0, 0.5, rows)})
    frame = frame.assign(c=random.normal(size=rows), d=random.uniform(0, 10, rows), e=random.choice(list("pqr"), rows))
    noise = {f"noise{number}": random.normal(size=rows) for number in range(4)}
    return frame.assign(**noise, noise4=random.choice(list("stuv"), rows)).round(3)


def planted(rule, seed, rows=ROWS):
    random = np.random.default_rng(seed)
    x = columns(random, rows)
    curves = np.sin(1.5 * x.c) + 0.1 * x.d + 0.5 * (x.e == "p")
    extra = {
        "none": np.log(x.a) - 0.5 * x.b,
        "ratio": 2 * np.exp(-np.square(np.log(x.a / x.b))) + 0.3 * x.a / x.b,
        "pair": np.log(x.a) - 0.5 * x.b + (x.e == "q") * np.cos(0.6 * x.d),
    }
    return x.assign(label=curves + extra[rule] + random.normal(0, 0.5, rows))


INTERACTIONS = {"none": [set()], "ratio": [{"a / b"}, {"b / a"}], "pair": [{"d × e"}]}


def claims(seed, rows=50_000):
    """Motor policies. Men under 28 have twice the claims, and nobody else's age or sex matters."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": random.integers(18, 85, rows), "sex": random.choice(["female", "male"], rows)})
    frame["power"], frame["area"] = random.gamma(9, 10, rows).round(), random.choice(list("ABCDEF"), rows)
    frame["car_age"], frame["years"] = random.integers(0, 25, rows), random.uniform(0.1, 1, rows).round(2)
    logs = -2.6 + 0.005 * frame.power + 0.3 * frame.area.isin(["E", "F"]) - 0.02 * frame.car_age
    logs += np.log(2) * ((frame.age < 28) & (frame.sex == "male"))
    return frame.assign(claims=random.poisson(np.exp(logs) * frame.years))


def fitted(frame, **parameters):
    return VotenRegressor(settings={"model": "voten_glass"}, **parameters).fit(frame.iloc[:, :-1], frame.iloc[:, -1])


def rules():
    """For how many seeds the terms are exactly the planted ones."""

    def is_exact(rule, seed):
        model = fitted(planted(rule, seed)).run_.model
        print(rule, seed, [term.name for term in model.terms], flush=True)
        return model.features == tuple("abcde") and {x.name for x in model.interactions} in INTERACTIONS[rule]

    return {rule: sum(is_exact(rule, seed) for seed in SEEDS) for rule in INTERACTIONS}


def young_men():
    models = (fitted(claims(seed), objective="poisson", exposure="years") for seed in SEEDS)
    return {"sentences": [[x.sentence for x in model.run_.effects().interactions] for model in models]}


def bands():
    """The share of the rows at which a curve's band holds the true effect."""
    truths = {"a": np.log, "b": lambda x: -0.5 * x, "c": lambda x: np.sin(1.5 * x), "d": lambda x: 0.1 * x}
    held = {name: [] for name in truths}
    for seed in SEEDS:
        frame = planted("none", seed)
        model = fitted(frame).run_.model
        for name, truth in truths.items():
            column = frame[name].to_numpy()
            errors = effect(model, name, column)[:, 0] - truth(column)
            held[name].append(np.mean(np.abs(errors - errors.mean()) <= margin(model.curve(name), column)[:, 0]))
    return {name: np.mean(shares) for name, shares in held.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([rules, young_men, bands])
