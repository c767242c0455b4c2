"""Constraints and special values, from training through pruning. All rows are synthetic."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from builders import LEVELS, QUICK, WORDS, loans, random_glass, random_rows, worst_turn
from voten import VotenClassifier, VotenError, VotenRegressor, load
from voten.fitting.batches import Jitter
from voten.voting.knots import FeatureKnots
from voten.voting.monotone import hold, unproved

X, Y = loans().drop(columns="status"), loans().status
HELD = {"positive": "bad", "increasing": ["debt", "age"], "decreasing": "income", "special": {"age": [-7, -8]}}


@pytest.fixture(scope="module")
def held():
    return VotenClassifier(**HELD, settings=QUICK).fit(X, Y)


def test_no_row_turns_anywhere_though_the_truth_does_and_features_interact(held, credit_model):
    assert any({"debt", "income"} <= set(x["features"]) for x in held.run_.metrics["concepts"])
    assert held.run_.metrics["constraints"] == {"increasing": ["debt", "age"], "decreasing": ["income"]}
    assert max(worst_turn(held, X, "debt", 1), worst_turn(held, X, "age", 1), worst_turn(held, X, "income", -1)) < 1e-12
    assert worst_turn(credit_model, X, "debt", 1) > 0.01


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{"absent": "average"}, {"finetune": True, "cycles": 2, "epochs": 3}])
def test_constraints_hold_after_pruning_and_fine_tuning(held, options):
    smaller = held.prune(keep=0.8, metric="log_loss", **options)
    assert smaller.run_.metrics["channels"] < held.run_.metrics["channels"]
    assert "debt" in smaller.run_.metrics["constraints"]["increasing"]
    assert max(worst_turn(smaller, X, "debt", 1), worst_turn(smaller, X, "income", -1)) < 1e-12


@given(st.integers(0, 999), st.sampled_from([1, -1]))
def test_the_proof_fails_on_random_tables_and_holds_once_they_are_made_monotone(seed, direction):
    rows = random_rows(100, seed)
    network = random_glass(rows, LEVELS, list("abcd"), ["O"], seed)
    assert list(unproved(network, {"b": direction})) == ["b"]
    hold(network, {"b": direction})
    assert not list(unproved(network, {"b": direction}))
    swept = rows.repeat_interleave(80, 0)
    swept[:, 1] = torch.linspace(-5, 5, 80).repeat(len(rows))
    assert (direction * network.infer(swept).view(-1, 80).diff()).min() > -1e-12

    broken = copy.deepcopy(network)
    broken.layers[1].table.values[-3] += 100  # in the curve of a concept that hears it
    assert list(unproved(broken, {"b": direction})) == ["b"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_special_value_is_off_the_curve_and_outside_the_constraint(held):
    def risk(age):
        return held.predict_proba(X[:200].assign(age=age))[:, 0].mean()

    assert risk(-7) > risk(79) > risk(18) + 0.1
    assert risk(-6.9) == risk(-100) == risk(18)
    assert risk(-8) == risk(np.nan)  # which training never met
    effect = held.effects("age")
    assert effect.value[effect.level == "special"].tolist() == [-7]
    assert effect.value[effect.level.isna()].min() > 17
    found = held.relevance(X[X.age == -7][:20], label="bad")
    assert (found.values.age > 0.5).all()
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.score)


@given(st.integers(0, 999))
def test_the_kernel_places_special_values_as_torch_does(seed):
    rows = random_rows(300, seed).float()
    rows[::5, 0], rows[1::5, 0], rows[::4, 3] = -7, 0.5, 99
    basis = FeatureKnots.fit(rows, LEVELS, 6, codes=[np.float32([-7, 0.5]), [], [], np.float32([99])])
    placed = basis.place(rows)
    torch.testing.assert_close(placed, basis.place_in_torch(rows))
    assert placed[:, 0].view(-1, 5).clamp(max=4).unique(dim=0).tolist() == [[2, 3, 4, 4, 4]]
    assert basis.knots[3, :6].max() < 99
    torch.testing.assert_close(Jitter(basis)(placed, 0.5)[::5, 0], placed[::5, 0])


def test_a_layered_network_gives_special_values_votes_too():
    model = VotenClassifier(hidden=[3], epochs=10, special={"*": [-7]}).fit(X, Y)
    risks = [model.predict_proba(X[:200].assign(age=age))[:, 0].mean() for age in (-7, -6, 18)]
    assert risks[0] > risks[1] + 0.2
    assert risks[1] == risks[2]


def test_a_saved_run_is_proved_again_and_a_flag_can_be_constrained(voten):
    loans().assign(late=lambda x: (x.debt > 8).astype(int)).to_csv("loans.csv", index=False)
    words = ["--positive", "bad", "--increasing", "LATE", "--decreasing", "income", "--special", "age=-7"]
    trained = voten.json(
        "train",
        "loans.csv",
        "--target",
        "status",
        *words,
        *WORDS,
        "model.distilling.weak_evidence=[-99]",
        "model.glass.feature_price=0",
    )
    assert trained["glass"]
    assert voten.json("evaluate")["constraints"] == trained["constraints"]
    assert "decreasing in income" in voten("evaluate").out
    assert {x["column"]: x["note"] for x in trained["columns"]}["late"] == "0 to 1; increasing"
    assert load(trained["run"]).classes_.tolist() == ["bad", "good"]
    assert load(trained["run"]).get_params()["decreasing"] == ["income"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--increasing debt model=voten_tuned", "Only the readable model"),
        ("--increasing debt model=lightgbm", "Only the readable model"),
        ("--increasing debt model.hidden=[3]", "is a layered network"),
        ("--increasing debt model.networks=[glass,dense]", "Only the readable model"),
        ("--increasing debt --decreasing debt", "both increasing and decreasing"),
        ("--increasing region", "'region' is taken as: categorical"),
        ("--increasing debt --ignore debt", "taken as: left out"),
        ("--increasing dept", "Did you mean 'debt'"),
        ("--special region=1", "needs a numeric feature"),
        ("--special age=old", "COLUMN=NUMBER"),
        ("--special age=-7 model=forest", "Special values need"),
        ("--positive worse", "Unknown class 'worse'"),
    ],
)
def test_what_cannot_be_kept_is_refused(voten, words, message):
    loans(200).to_csv("loans.csv", index=False)
    assert message in voten.refuses("train", "loans.csv", "--target", "status", *words.split())


def test_several_classes_take_no_constraint_and_no_event():
    for options in ({"increasing": "debt"}, {"positive": "north"}):
        with pytest.raises(VotenError, match="two classes"):
            VotenClassifier(**options).fit(X.drop(columns="region"), X.region)


def test_a_constraint_that_the_rows_contradict_gets_a_notice(voten):
    loans().to_csv("loans.csv", index=False)
    words = ["train", "loans.csv", "--target", "status", "--increasing", "debt", "--increasing", "noise", "--dry-run"]
    [notice] = voten.json(*words)["notices"]
    assert "on 'debt', which is about the odds of status = good" in notice["message"]
    assert "--positive" in notice["message"]
    assert not voten.json(*words, "--positive", "bad")["notices"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_codes_that_single_precision_would_merge_keep_their_own_votes():
    codes = [999_999_997, 999_999_998, 999_999_999]
    rows = X[["debt"]].assign(amount=np.resize([*codes, 10, 20], len(X)))
    model = VotenRegressor(special={"amount": codes}, hidden=[], epochs=30).fit(rows, rows.amount % 10 + rows.debt)
    assert model.predict(rows[:5].assign(debt=5)) == pytest.approx([12, 13, 14, 5, 5], abs=0.3)
    assert model.effects("amount").query("level == 'special'").value.tolist() == codes
    feature = model.run_.encoding.features[1]
    assert [feature.written(code) for code in feature.codes.tolist()] == list(map(str, codes))
