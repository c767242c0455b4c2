"""Synthetic tables that follow known rules. Each function gives a frame whose last column is the label."""

import numpy as np
import pandas as pd

ROWS = 3000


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


def young_men(seed, rows=50_000):
    """Motor policies. Men under 28 have twice the claims, and nobody else's age or sex matters."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": random.integers(18, 85, rows), "sex": random.choice(["female", "male"], rows)})
    frame["power"], frame["area"] = random.gamma(9, 10, rows).round(), random.choice(list("ABCDEF"), rows)
    frame["car_age"], frame["years"] = random.integers(0, 25, rows), random.uniform(0.1, 1, rows).round(2)
    logs = -2.6 + 0.005 * frame.power + 0.3 * frame.area.isin(["E", "F"]) - 0.02 * frame.car_age
    logs += np.log(2) * ((frame.age < 28) & (frame.sex == "male"))
    return frame.assign(claims=random.poisson(np.exp(logs) * frame.years))
