"""Shapley values against a background, and effects, beside their definitions."""

from itertools import combinations
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
import torch
from hypothesis import given
from hypothesis import strategies as st

from builders import (
    LEVELS,
    TASKS,
    frame_for,
    glass_run,
    random_glass,
    random_network,
    random_rows,
    terms_run,
    train_frame,
)
from random_models import encoding_for
from voten.additive.measuring import with_background
from voten.additive.model import across_classes
from voten.explaining.effects import CentredTerms
from voten.explaining.exact import ExactShapley, ExactTerms
from voten.runs.networks import as_additive
from voten.voting.explain.dependence import SampledTerms
from voten.voting.explain.shapley import shapley_against
from voten.voting.network import output_names


def scores(network, values, subject):
    logits = network(values)
    return logits[:, 0] * (2 * subject - 1) if logits.shape[1] == 1 else logits[:, subject] - logits.mean(1)


def by_definition(network, row, subject, background):
    def worth(known):
        mixed = background.clone()
        mixed[:, known] = row[list(known)]
        return scores(network, mixed, subject).mean()

    count, values = len(row), torch.zeros_like(row)
    for feature in range(count):
        others = [other for other in range(count) if other != feature]
        for known in (known for size in range(count) for known in combinations(others, size)):
            weight = factorial(len(known)) * factorial(count - len(known) - 1) / factorial(count)
            values[feature] += weight * (worth((*known, feature)) - worth(known))
    return values


def exact(network, background, rows, subjects):
    model = with_background(as_additive(network, encoding_for(len(network.outputs))), background.numpy())
    return ExactShapley(model)(rows.numpy(), subjects.numpy())


HEARINGS = [((0, 1), (1, 2, 3), (0, 1, 2, 3)), ((2,), (0, 3)), ((1,),), ()]


@given(
    outputs=st.sampled_from([1, 3]),
    hearing=st.sampled_from(HEARINGS),
    rows=st.sampled_from([1, 60]),
    seed=st.integers(0, 99),
)
def test_exact_is_shapleys_definition(outputs, hearing, rows, seed):
    network = random_glass(
        random_rows(150, seed), LEVELS, list("abcd"), output_names(list("xyz"), outputs), seed, hearing
    )
    background, explained = random_rows(rows, seed + 1), 2 * random_rows(3, seed + 2)  # with missing and unseen values
    subjects = torch.tensor([0, 1, 1])
    found = exact(network, background, explained, subjects)
    spread = float(scores(network, random_rows(150, seed), 1).std())
    for number, (row, subject) in enumerate(zip(explained, subjects, strict=True)):
        expected = by_definition(network, row, subject, background)
        torch.testing.assert_close(
            found.values[number], expected.numpy(), atol=(1e-3 if rows > 1 else 4e-3) * spread, rtol=0
        )
        assert found.base[number] == pytest.approx(float(scores(network, background, subject).mean()))
        assert found.score[number] == pytest.approx(float(scores(network, row[None], subject)))
    torch.testing.assert_close(found.base + found.values.sum(1), found.score)


@pytest.mark.parametrize("outputs", [1, 3])
def test_exact_is_what_the_shap_package_computes(outputs):
    background, explained = random_rows(40, 1), random_rows(5, 2)
    network = random_glass(random_rows(150, 0), LEVELS, list("abcd"), output_names(list("xyz"), outputs))
    peer = shap.explainers.Exact(lambda x: scores(network, torch.tensor(x), 1).numpy(), background.numpy())
    expected, found = (
        peer(explained.numpy(), silent=True),
        exact(network, background, explained, torch.ones(5).long()),
    )
    np.testing.assert_allclose(found.values, expected.values, atol=2e-3)
    np.testing.assert_allclose(found.base, expected.base_values)


def test_shapley_takes_a_background_on_any_network():
    (network, rows), background = random_network("table"), random_rows(9, 1)
    found = shapley_against(network, rows[:2], torch.tensor([2, 2]), background)
    expected = torch.stack([by_definition(network, row, 2, background) for row in rows[:2]])
    torch.testing.assert_close(found.values, expected.numpy())


@pytest.mark.parametrize("make", [glass_run, terms_run])
@pytest.mark.parametrize("task", TASKS)
def test_the_base_the_effects_and_the_interactions_add_up_to_every_score(task, make):
    run = make(frame_for(task), Path("run"))
    terms, rows = CentredTerms(ExactTerms(run.model, run.sample["train"])), run.sample["test"].values.astype(float)
    total = sum(terms.centred(key)[0](rows[:, features]) for key, features in terms.features_of.items())
    found = run.effects()
    torch.testing.assert_close(total + found.base, across_classes(run.model.logits(rows)))
    assert (found.exact, found.unexplained) == (True, pytest.approx(0, abs=1e-12))
    assert sum(x.share for x in found.effects + found.interactions) == pytest.approx(1)


@pytest.mark.parametrize("glass", [True, False])
def test_an_effect_is_the_centred_partial_dependence(glass, mixed_run):
    run = glass_run(frame_for("multiclass"), Path("run")) if glass else mixed_run
    sample, network = run.sample["train"], run.as_layered().in_double
    terms = CentredTerms(ExactTerms(run.model, sample) if glass else SampledTerms(run.model, sample, []))
    rows = torch.from_numpy(terms.terms.rows).double()
    for feature in (1, 2):
        dependence = []
        for value in rows[:, feature]:
            (mixed := rows.clone())[:, feature] = value
            dependence.append(across_classes(network(mixed)).mean(0))
        expected = torch.stack(dependence) - torch.stack(dependence).mean(0)
        torch.testing.assert_close(terms.centred(feature)[1].astype(float), expected.numpy(), atol=1e-3, rtol=0)


def test_a_layered_networks_true_pair_comes_first_and_the_rest_is_told(voten):
    a, b, c, d = np.random.default_rng(0).uniform(-1, 1, (4, 2000))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "label": 2 * a * b + np.sin(3 * c)})
    train_frame(frame, Path("run"), "model.curves=grids", "train.learning_rate=0.05", "train.weight_decay=0")
    found = voten.json("effects", "run")
    assert (found["exact"], found["effects"][0]["feature"]) == (False, "c")
    assert set(found["interactions"][0]["features"]) == {"a", "b"}
    assert 0 < found["unexplained"] < 0.15
    curve = pd.read_csv(found["output"]).query("feature == 'c'").dropna(subset="value")
    np.testing.assert_allclose(curve.effect, np.sin(3 * curve.value), atol=0.25)


def test_exact_is_the_default_for_a_glass_network_and_refused_for_others(voten, mixed_run):
    run, frame = glass_run(frame_for("binary"), Path("run")), frame_for("binary")
    found = voten.json("relevance", "run", "--row", 0, "--class", "True")
    assert (found["rule"], found["base"]) == (
        "exact",
        pytest.approx(run.model.logits(run.sample["train"].values).mean()),
    )
    frame[:30].to_csv("background.csv")
    exact, sampled = (
        voten.json("relevance", "run", "--row", 0, "--background", "background.csv", "--rule", x)
        for x in ("exact", "shapley")
    )
    assert exact["relevance"] == pytest.approx(sampled["relevance"], abs=2e-3)
    assert exact["base"] == pytest.approx(sampled["base"], abs=1e-4)
    assert abs(exact["base"]) != pytest.approx(abs(found["base"]))
    assert "needs a readable model" in voten.refuses("relevance", mixed_run.path, "--rule", "exact")
    assert "takes no background" in voten.refuses("relevance", mixed_run.path, "--background", "background.csv")


def test_reasons_are_the_largest_pushes_towards_one_class(voten, mixed_run):
    glass_run(frame := frame_for("binary"), Path("run"))
    frame[:40].to_csv("rows.csv")
    voten("predict", "run", "--input", "rows.csv", "--output", "out.csv", "--reasons", 5)
    why = pd.read_csv(voten.json("relevance", "run", "--input", "rows.csv", "--class", "True")["output"]).iloc[:, 4:]
    for number, found in pd.read_csv("out.csv").filter(like="reason_").iterrows():
        pushing = why.loc[number][why.loc[number] > 0].sort_values(ascending=False).index
        values = frame.loc[number, pushing].map(lambda x: "missing" if pd.isna(x) else str(x).removesuffix(".0"))
        assert found.dropna().tolist() == [f"{name} = {value}" for name, value in values.items()]
    words = ["predict", mixed_run.path, "--input", "rows.csv", "--output", "out.csv", "--reasons", 1]
    assert "--class" in voten.refuses(*words)
    assert "label = top" in voten(*words, "--class", "top").err
