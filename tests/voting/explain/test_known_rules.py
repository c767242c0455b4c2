"""On synthetic tables made from known rules, the explanations must find the true features."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from builders import frame_config, hand_network
from voten import convert_mlp
from voten.data.dataset import Rows
from voten.data.encoding import Encoding, Feature
from voten.fitting.models import fit_model
from voten.voting.explain.concepts import Concepts
from voten.voting.explain.explainer import RuleExplainer
from voten.voting.explain.paths import decision_paths
from voten.voting.explain.relevance import global_influence
from voten.voting.statistics import measure_votes

RULES = {
    "sum": lambda a, b: a + b > 0,
    "product": lambda a, b: a * b > 0.1,
    "xor": lambda a, b: (a > 0) ^ (b > 0),
}
SETTINGS = ["model.hidden=[6]", "train.epochs=15", "train.batch_size=128", "train.weight_decay=0.1"]


def trained(rule, *settings):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (3000, 6)), columns=list("uavbwx"))
    data, config = frame_config(frame.assign(label=rule(frame.a, frame.b).astype(str)), *SETTINGS, *settings)
    return fit_model(data, config).model, data


@pytest.mark.parametrize("model", ["voten", "voten_legible"])
@pytest.mark.parametrize("rule", RULES)
def test_relevance_and_paths_find_the_true_features(rule, model):
    network, data = trained(RULES[rule], f"model={model}")
    test = data.splits["test"]
    assert data.encoding.objective.scores(network.logits(test.values), test.labels)["auc"] > 0.98
    for name in ("stable", "shapley"):
        sizes = np.abs(RuleExplainer(network, name)(test.values, test.labels).values).mean(0)
        assert sizes[[1, 3]].min() > 4 * sizes[[0, 2, 4, 5]].max()
    paths = decision_paths(global_influence(network), 0, 0.8, 0.1)
    assert {network.features[channel.voter] for channel in paths if channel.layer == 0} == {"a", "b"}


@pytest.mark.parametrize("engine", ["table", "direct"])
def test_the_legibility_penalty_thins_out_the_paths_and_the_output_layer(engine):
    plain, legible = (
        trained(RULES["product"], "model.hidden=[12,12]", f"model.engine={engine}", f"model.legibility={weight}")[0]
        for weight in (0, 0.1)
    )
    for layers in ([0, 1, 2], [2]):
        before, after = (
            sum(x.layer in layers for x in decision_paths(global_influence(network), 0, 0.95, 0.01))
            for network in (plain, legible)
        )
        assert after <= 0.6 * before


def described(network, rows):
    encoding = Encoding("regression", "y", [], [Feature(name, "numeric") for name in "abc"])
    measure_votes(network, rows)
    return Concepts(network, encoding, Rows(rows.numpy(), rows[:, 0].numpy(), np.arange(len(rows))))


def test_concepts_are_described_by_what_they_do_to_the_outcome():
    torch.manual_seed(0)
    rows, network = torch.randn(2000, 3).double(), hand_network()
    concepts = described(network, rows)
    assert concepts.describe(1, 0).description == "high a: raises y"
    second = concepts.describe(1, 1)
    assert [contrast.phrase for contrast in second.contrasts[:2]] == ["high c", "low b"]
    assert second.contrasts[0].highest_against_all > 0.8 > -0.8 > second.contrasts[0].lowest_against_all
    assert second.contrasts[2].separation < 0.3

    network.layers[1].table.values.neg_()  # the concepts are the same, and now vote the other way
    turned = described(network, rows).describe(1, 0)
    assert (turned.description, turned.contrasts[0].phrase) == ("low a: raises y", "low a")


def test_no_direction_is_claimed_that_the_rest_of_the_model_undoes():
    torch.manual_seed(0)
    first, second = nn.Linear(3, 2, bias=False), nn.Linear(2, 1, bias=False)
    first.weight.data, second.weight.data = torch.tensor([[1.0, 0, 0], [1, 0, 0]]), torch.tensor([[1.0, -3]])
    concepts = described(convert_mlp(nn.Sequential(first, second), features=list("abc")), torch.randn(500, 3))
    assert [concepts.describe(1, node).description for node in (0, 1)] == ["combines a", "low a: raises y"]


def test_a_description_names_both_parts_of_an_interaction():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"smoker": random.choice(["no", "no", "yes"], 1500), "bmi": random.uniform(20, 40, 1500)})
    frame["label"] = 1.0 * ((frame.smoker == "yes") & (frame.bmi > 30))
    data, config = frame_config(frame, "model.hidden=[1]", "train.epochs=20")
    concepts = Concepts(fit_model(data, config).model, data.encoding, data.splits["train"])
    conditions, _, effect = concepts.describe(1, 0).description.partition(": ")
    assert (set(conditions.split(" and ")), effect) == ({"smoker = yes", "high bmi"}, "raises label")


def test_a_description_names_levels():
    frame = pd.DataFrame({"soil": ["clay", "sand", "peat", "loam"] * 150, "x": np.random.default_rng(0).random(600)})
    data, config = frame_config(frame.assign(label=(frame.soil == "peat").astype(str)), "model.hidden=[1]")
    concepts = Concepts(fit_model(data, config).model, data.encoding, data.splits["train"])
    assert concepts.describe(1, 0).description == "soil = peat: raises the odds of label = True"
