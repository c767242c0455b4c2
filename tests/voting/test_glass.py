"""Networks with direct votes, as the explanations and pruning see them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from builders import LEVELS, TASKS, frame_for, glass_run, random_glass, random_rows, terms_run
from random_models import FEATURES, encoding_for
from voten.additive.measuring import with_background
from voten.additive.model import across_classes
from voten.explaining.attribution import Rule
from voten.runs.networks import as_additive
from voten.runs.opening import open_run
from voten.voting.explain.paths import decision_paths
from voten.voting.explain.relevance import global_influence
from voten.voting.glass import as_network, straighten
from voten.voting.network import output_names
from voten.voting.prune.compaction import compact, live_channels, silence
from voten.voting.statistics import measure_votes, rescale_outputs


def glass(outputs, seed=0):
    rows = random_rows(150, seed)
    return random_glass(rows, LEVELS, list("abcd"), output_names(list("xyz"), outputs), seed), rows


def assert_direct_votes_are_added_as_they_are(network, rows):
    sums = network.layers[0](rows)
    for output, node in network.direct_nodes.items():
        handed_on = network.layers[1].votes(sums)[:, node, output]
        torch.testing.assert_close(handed_on, sums[:, node], atol=1e-4 * float(sums.abs().max()), rtol=0)


@given(outputs=st.sampled_from([1, 3]), seed=st.integers(0, 99), factor=st.floats(0.01, 1e4))
def test_straightening_keeps_the_predictions_and_gives_direct_votes_the_outputs_units(outputs, seed, factor):
    network, rows = glass(outputs, seed)
    rescale_outputs(network, factor, 3.0)
    expected = network(rows)
    straighten(network)
    torch.testing.assert_close(network(rows), expected)
    assert_direct_votes_are_added_as_they_are(network, rows)


def test_a_concepts_curve_goes_on_straight_wherever_its_votes_grow():
    network, rows = glass(1)
    curve = network.layers[1].one_voter(1)
    last, beyond = curve(torch.tensor([[2.0], [3.0]], dtype=torch.float64))
    network.layers[0].table.values[:, 1] *= 20
    straighten(network)
    far = network.layers[0](rows)[:, 1].max()
    assert far > 20
    torch.testing.assert_close(network.layers[1].one_voter(1)(far.view(1, 1))[0], last + (far - 2) * (beyond - last))


@pytest.mark.parametrize("outputs", [1, 3])
def test_direct_votes_compete_with_the_concepts_for_the_output(outputs):
    network, rows = glass(outputs)
    output, (first, second) = outputs - 1, network.layers
    direct = first.votes(rows)[:, :, output].var(0, correction=0)
    concepts = second.votes(first(rows))[:, outputs:, output].var(0, correction=0)
    expected = {(0, feature, output): x for feature, x in enumerate(direct.tolist())}
    expected |= {(1, node, output): x for node, x in enumerate(concepts.tolist(), outputs)}
    total = sum(expected.values())
    found = decision_paths(global_influence(network), output, 1.0, 0.0, network.direct_nodes[output])
    assert {x: found[x] for x in expected} == pytest.approx({x: size / total for x, size in expected.items()})
    assert (1, output, output) not in found


@pytest.mark.parametrize("task", TASKS)
def test_no_command_shows_the_node_that_gathers_direct_votes(voten, task):
    run = glass_run(frame_for(task), Path("run"))
    output = run.as_layered().network.outputs[0]
    paths = voten.json("paths", "run", "--theta-s", 1, "--theta-r", 0)["channels"]
    assert {x["from"] for x in paths if x["to"] == output} == {*run.encoding.names, "L1H1", "L1H2", "L1H3"}
    [function] = voten.json("functions", "run", "--from", "noise", "--to", output)["channels"]
    [drawn] = [x for x in paths if (x["from"], x["to"]) == ("noise", output)]
    assert function["score"] == pytest.approx(drawn["score"])
    concepts = {x["concept"]: {y["feature"] for y in x["features"]} for x in voten.json("concepts", "run")["concepts"]}
    assert concepts == {term.name: set(term.features) for term in run.model.interactions}
    assert concepts["L1H1"] == set(run.encoding.names[:2])
    for command in ("paths", "functions", "single-sighted"):
        assert "direct" not in Path(voten.json(command, "run")["output"]).read_text()


@pytest.mark.parametrize("make", [glass_run, terms_run])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("how", [["--finetune", "--cycles", 1], ["--absent", "average"]], ids=lambda words: words[0])
def test_a_pruned_readable_model_is_still_one(voten, task, how, make):
    parent = make(frame_for(task), Path("run"))
    done = voten.json("prune", "run", "--keep", 0.8, *how)
    run, cuts = open_run(done["run"]), pd.read_csv(done["output"])
    assert run.manifest.readable
    assert run.metrics["channels"] == cuts.channels.iloc[-1] < parent.metrics["channels"]
    assert run.metrics["valid"][run.encoding.objective.main_metric] == pytest.approx(cuts.score.iloc[-1], abs=0.01)


@given(outputs=st.sampled_from([1, 3]), seed=st.integers(0, 99), keep=st.sampled_from([1.0, 0.6, 0.0]))
def test_a_glass_network_and_its_additive_form_are_one_function(outputs, seed, keep):
    network, rows = glass(outputs, seed)
    for channel in live_channels(network):
        if torch.rand(()) >= keep:
            silence(network, channel, "mean")
    measure_votes(network := compact(network), rows := rows[:, [ord(x) - ord("a") for x in network.features]])
    encoding = replace(encoding_for(outputs), features=[x for x in FEATURES if x.name in network.features])
    model, odd = with_background(as_additive(network, encoding), rows.numpy()), (3 * rows).round().numpy()
    np.testing.assert_allclose(model.logits(odd), network.logits(odd), atol=1e-9)
    again = as_network(model, encoding.classes)
    np.testing.assert_allclose(*(across_classes(x.logits(odd)) for x in (again, network)), atol=1e-4)
    assert again.channels == network.channels


@pytest.mark.parametrize("task", TASKS)
def test_pairs_and_formulas_are_voters_of_the_same_function_and_come_back_whole(task):
    run = terms_run(frame_for(task), Path("run"))
    layered, rows = run.as_layered(), run.sample["test"].values
    expected = across_classes(run.model.logits(rows))
    np.testing.assert_allclose(across_classes(layered.network.logits(layered.inputs(rows))), expected, atol=1e-5)
    back = run.model_like(layered.network)
    assert [term.name for term in back.terms] == [term.name for term in run.model.terms]
    np.testing.assert_allclose(across_classes(back.logits(rows)), expected, atol=1e-5)
    found = run.explainer(Rule("stable"))(rows, np.ones(len(rows), int))
    np.testing.assert_allclose(found.base + found.values.sum(1), expected[:, min(1, expected.shape[1] - 1)], atol=1e-5)


def test_a_rows_path_shows_an_interaction_with_its_columns_values(voten):
    run = terms_run(frame := frame_for("binary"), Path("run"))
    frame[:1].assign(**{"size [/cm]": 171.5}, colour="red").to_csv("row.csv")
    table = pd.read_csv(voten.json("paths", "run", "--input", "row.csv", "--theta-s", 1, "--theta-r", 0)["output"])
    assert set(table["from"]) == {term.name for term in run.model.terms}
    assert table.set_index("from").note["size [/cm] × colour"] == "171.5, red"
    assert "voten effects" in voten.refuses("functions", "run", "--from", "size [/cm] × colour")
