import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from random_models import CODE, A, B, C, by_hand, random_model, random_values, shapley_by_brute_force
from voten.additive import effects
from voten.additive.axes import Batch, Formula, Knots
from voten.additive.constraints import unproved
from voten.additive.edits import detached, levelled, with_curve, with_knots
from voten.additive.measuring import with_background, with_mean_votes, with_weights
from voten.additive.model import across_classes, class_weights
from voten.additive.one_row import OneRow
from voten.additive.saving import pack, unpack
from voten.additive.shapley import Shapley, mean_logits
from voten.additive.terms import Term

NUMBERS = st.one_of(st.floats(-6, 6, width=32), st.sampled_from([np.nan, CODE, -1.0, 0.0, 0.5, 3.0, 1e30]))
ROWS = st.tuples(NUMBERS, NUMBERS, st.sampled_from([np.nan, -1.0, 0.0, 1.0, 2.0]), NUMBERS)


@given(st.lists(ROWS, min_size=1, max_size=5), st.sampled_from([1, 3]), st.integers(0, 3))
def test_many_rows_and_one_row_get_the_sum_that_is_worked_out_by_hand(rows, outputs, seed):
    model = random_model(outputs, seed)
    expected = [by_hand(model, dict(zip("abcd", row, strict=True))) for row in rows]
    np.testing.assert_allclose(model.logits(np.array(rows)), expected, atol=1e-9)
    np.testing.assert_allclose([OneRow(model, list("abcd"))(list(row)) for row in rows], expected, atol=1e-9)


def test_a_model_cannot_be_changed_in_place():
    model = random_model()
    with pytest.raises(ValueError, match="read-only"):
        model.terms[0].table[0] = 1
    with pytest.raises(ValueError, match="curves do not fit"):
        replace(model, terms=model.terms[1:])


@pytest.mark.parametrize(("kind", "tolerance"), [("pair", 1e-6), ("concept", 2e-4), ("formula", 1e-5)])
@pytest.mark.parametrize("outputs", [1, 3])
def test_shapley_values_are_those_of_brute_force(kind, tolerance, outputs):
    """The tolerances are the grids', for tables of pure noise."""
    background, rows = random_values(300), random_values(12, seed=1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(background))
    model = with_background(random_model(outputs, kinds=[kind]), background, weights)
    scores = class_weights(np.arange(len(rows)) % max(2, outputs), outputs)
    expected = [shapley_by_brute_force(model, x, background, weights) @ y for x, y in zip(rows, scores, strict=True)]
    shapley = Shapley(model)
    found = shapley(rows, scores)
    np.testing.assert_allclose(found, expected, atol=tolerance)
    np.testing.assert_allclose(found.sum(1), ((model.logits(rows) - shapley.base) * scores).sum(1), atol=1e-12)
    np.testing.assert_allclose([shapley(rows[[n]], scores[[n]])[0] for n in range(len(rows))], found, atol=1e-9)


def test_the_base_the_effects_and_the_interactions_add_up_to_the_score():
    rows = random_values(200)
    model = with_background(random_model(3), rows)
    parts = [effects.effect(model, name, column) for name, column in zip("abcd", rows.T, strict=True)]
    parts += [effects.interaction(term, Batch.of("abcd", rows)) for term in model.interactions]
    np.testing.assert_allclose(across_classes(mean_logits(model)) + sum(parts), across_classes(model.logits(rows)))


def test_dependence_is_the_mean_score_with_one_feature_set():
    rows, points = random_values(200), np.array([np.nan, CODE, -1, 0.5, 3])
    model = with_background(random_model(), rows)
    expected = [model.logits(np.column_stack([np.full(len(rows), x), rows[:, 1:]])).mean(0) for x in points]
    np.testing.assert_allclose(effects.dependence(model, "a", points), expected, atol=1e-3)


def test_weights_are_whole_and_say_nothing_of_a_few_rows():
    rows = np.array([[0, 1, 0, 0]] * 5 + [[0, 1, 1, 0]] * 2, float)
    model = with_weights(random_model(kinds=["pair"]), rows, rarest=3)
    assert model.curve("c").weights.tolist() == [0, 0, 5, 0, 0]
    assert model.interactions[0].weights.sum() == model.interactions[0].weights[4, 2] == 5


def test_a_saved_model_is_the_same_model():
    rows = random_values(50)
    model = with_weights(with_background(random_model(3), rows), rows)
    record, arrays = pack(model)
    opened = model.with_terms(unpack(json.loads(json.dumps(record)), arrays).terms)
    assert np.array_equal(opened.logits(rows), model.logits(rows))
    assert np.array_equal(*(Shapley(x)(rows, np.ones((50, 3))) for x in (opened, model)))
    assert np.array_equal(opened.terms[4].weights, model.terms[4].weights)


def test_a_levelled_range_makes_no_difference_in_any_term_and_other_rows_keep_their_scores():
    rows, model = random_values(200), random_model(kinds=["pair", "concept"])
    inside = (rows[:, 0] >= -0.5) & (rows[:, 0] <= 0.75)
    cut = with_knots(model, "a", [-0.5001, -0.5, 0.75, 0.7501])
    flat = levelled(cut, "a", lambda x: (x >= -0.5) & (x <= 0.75), rows[inside, 0], None)
    np.testing.assert_allclose(flat.logits(rows[~inside]), model.logits(rows[~inside]))
    moved = np.column_stack([np.zeros(inside.sum()), rows[inside, 1:]])
    np.testing.assert_allclose(flat.logits(rows[inside]), flat.logits(moved))


def test_a_detached_feature_is_averaged_out():
    rows, model = random_values(100), random_model(kinds=["pair"])
    without = detached(model, "d", [term.name for term in model.terms], rows, None)
    assert (without.features, [x.name for x in without.interactions]) == (("a", "b", "c"), ["a × c"])
    expected = [model.logits(np.column_stack([np.tile(row[:3], (100, 1)), rows[:, 3]])).mean(0) for row in rows]
    np.testing.assert_allclose(without.logits(rows[:, :3]), expected)


def test_an_unseen_level_casts_the_mean_vote():
    rows = random_values(100)
    model = with_mean_votes(random_model(kinds=[]), rows)
    unseen = np.column_stack([rows[:, :2], np.full(100, -1), rows[:, 3]])
    assert model.logits(unseen).mean() == pytest.approx(model.logits(rows).mean())


def test_a_pair_may_go_the_wrong_way_only_as_far_as_the_curve_makes_up_for_it():
    model = with_curve(random_model(kinds=[]), "b", np.nan_to_num(B.points)[:, None])  # a slope of 1

    def with_pair(slope):
        table = np.zeros((4, C.size, 1))
        table[3, 2] = 3 * slope
        return model.with_terms([*model.terms, Term("b × c", (Knots("b", (0.25, 3.25)), C), table)])

    assert not list(unproved(with_pair(-1.0), {"b": 1}))
    assert list(unproved(with_pair(-1.01), {"b": 1})) == list(unproved(model, {"b": -1})) == ["b"]


@pytest.mark.parametrize(("operation", "broken"), [("+", []), ("-", ["b"]), ("*", ["b"]), ("/", ["b"])])
def test_only_a_sum_or_a_difference_can_prove_a_direction(operation, broken):
    model = with_curve(random_model(kinds=[]), "b", np.zeros((B.size, 1)))
    rising = Term("f", (Formula(A, operation, B, (0.0, 1.0)),), np.array([[0.0], [0.0], [0.0], [1.0]]))
    assert list(unproved(model.with_terms([*model.terms, rising]), {"b": 1})) == broken
