"""`voten train FILE --target COLUMN`, and next month's file. All tables here are synthetic."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics as peer

from small_tables import learn
from voten.config.composer import compose_config
from voten.config.schema import ReadingConfig
from voten.data.files.inputs import InputFile, encoded_chunks, open_for
from voten.data.preparing import prepare
from voten.data.published.tables import load_source
from voten.progress import SILENT
from voten.scorer import load
from voten.workflows.train import train

AWKWARD = 'fee, "net" [/$_$] ${HOME} 料金'


def customers(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age, fee, plan = random.integers(18, 80, rows), random.gamma(4, 10, rows).round(2), random.integers(3, size=rows)
    lead = (age - 50) / 10 + 2 * (plan == 1) - (fee - 40) / 20 + random.normal(size=rows) / 3
    return pd.DataFrame(
        {
            "customer id": (9_000_000_000_000_000_000 + 7 * np.arange(rows)).astype(str),
            "age": np.where(
                np.arange(rows) % 10,
                age.astype(str),
                np.resize(["", "NA", "?", "null"], 4 * rows)[np.arange(rows) // 10],
            ),
            AWKWARD: fee,
            "plan": np.array(["None", "NA", "1"])[plan],
            "member": random.choice(["yes", "no"], rows),
            "joined": (pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")).strftime(
                "%d/%m/%Y"
            ),
            **pd.get_dummies(
                pd.Series(random.choice(["north", "south", "far_east"], rows)), prefix="region", dtype=int
            ),
            "comment": [f"called us about bill number {n}" for n in range(rows)],
            "country": "NZ",
            "churned": np.where(lead > 0.5, "TRUE", "FALSE"),
            "spend": (5000 + 300 * lead).round(2),
        }
    )


def dataset(frame, target="churned", **table):
    frame.to_csv("table.csv", index=False)
    config = compose_config(
        ["dataset=table"], {"dataset": {"path": "table.csv", "target": target, "table": table}}
    ).dataset
    return prepare(load_source(config), config)


def trained(folder, target, other):
    customers().to_csv(path := folder / "my data, [1] (ü) $x.csv", index=False)
    given = {"path": str(path), "target": target, "ignore": [other]}
    return train(
        compose_config(["dataset=table", "train.epochs=15", "model.engine=table", "device=cpu"], {"dataset": given}),
        folder / "run",
    )


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("churn"), "churned", "spend")


@pytest.fixture(scope="module")
def spend(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("spend"), "spend", "churned")


def predicted(voten, run, frame, *options):
    frame.to_csv("next.csv", index=False)
    notices = voten("predict", run.path, "--input", "next.csv", "--output", "out.csv", *options).err
    return pd.read_csv("out.csv", dtype={"prediction": str, "customer id": str}), notices


def test_each_column_is_taken_for_what_it_is(churn):
    assert {x.column: x.kind for x in churn.encoding.decisions} == {
        **dict.fromkeys(["customer id", "comment", "country", "spend"], "left out"),
        **dict.fromkeys(["region_north", "region_south", "region_far_east"], "one-hot"),
        "age": "numeric",
        AWKWARD: "numeric",
        "plan": "categorical",
        "member": "boolean",
        "joined": "date",
        "churned": "target",
    }
    parts = [f"joined ({part})" for part in ("year", "month", "day", "weekday")]
    assert churn.encoding.names == ["age", AWKWARD, "plan", "member", *parts, "region"]
    assert churn.metrics["test"]["auc"] > 0.85
    assert churn.config.model.legibility > 0


def test_words_for_missing_are_missing_among_numbers_and_levels_among_words(churn):
    age, _, plan, *_ = churn.encoding.features
    assert sum(int(np.isnan(rows.values[:, 0]).sum()) for rows in churn.sample.values()) == 40
    assert (plan.levels, plan.missing) == (["1", "NA", "None"], 0)
    layer = churn.network.layers[0]
    assert age.missing
    assert not torch.allclose(layer.one_voter(0)(torch.tensor([[torch.nan]]))[0], layer.mean[0], atol=1e-4)


def test_decisions_are_shown_first_and_can_be_overruled(voten):
    customers().to_csv("table.csv", index=False)
    options = ["--categorical", "AGE", "--ignore", AWKWARD, "--numeric", "region_north", "--dry-run", "--json"]
    done = voten("train", "table.csv", "--target", " Churned", *options)
    kinds = {x["column"]: x["kind"] for x in json.loads(done.out)["columns"]}
    assert (kinds["age"], kinds[AWKWARD], kinds["region_north"]) == ("categorical", "left out", "numeric")
    assert all(text in done.err for text in (AWKWARD, "free text", "constant"))
    assert not Path("outputs").exists()


def test_stray_words_are_named_with_their_lines(voten):
    frame = customers()
    frame.loc[[3, 17], "age"] = ["unknown", "n.a."]
    Path("table.csv").write_text("Customers, May\n\n" + frame.to_csv(index=False))
    words = ["train", "table.csv", "--target", "churned", "--dry-run"]
    assert "'unknown' (line 7), 'n.a.' (line 21)" in voten.refuses(*words)
    assert voten.json(*words, "--missing", "unknown", "--missing", "n.a.")["columns"][1]["kind"] == "numeric"


def test_next_months_file_may_be_spelled_and_ordered_otherwise(voten, churn):
    frame = customers(60, seed=1)
    clean, _ = predicted(voten, churn, frame, "--keep", "customer id")
    assert list(clean) == ["prediction", "p_FALSE", "p_TRUE", "customer id"]
    assert clean["customer id"].tolist() == frame["customer id"].tolist()
    assert (clean.prediction == frame.churned).mean() > 0.75
    other = frame.assign(
        plan=frame.plan.replace("1", "1.0"),
        member=frame.member == "yes",
        joined=pd.to_datetime(frame.joined, dayfirst=True),
        extra=1,
    )
    found, notices = predicted(
        voten, churn, other[other.columns[::-1]].rename(columns=str.upper), "--keep", "customer id"
    )
    pd.testing.assert_frame_equal(found, clean)
    assert "mean vote" not in notices


def test_surprises_get_finite_predictions_and_one_counted_notice_each(voten, churn):
    frame = customers(3, seed=1).assign(plan=["gold", "new", ""], region_north=1, region_south=0, region_far_east=0)
    found, notices = predicted(voten, churn, frame.assign(**{AWKWARD: [np.inf, -1e30, 40]}))
    assert np.isfinite(found.p_TRUE).all()
    assert "2 values were of a level that training never saw, and cast the mean vote: plan (2)." in notices
    assert "1 value was missing where training had none, and cast the mean vote: plan (1)." in notices
    assert notices.count("2 values were far outside the training range") == 1


def test_awkward_names_reach_the_terminal_the_figure_and_the_table(voten, churn):
    assert AWKWARD in voten("relevance", churn.path, "--row", 0, "--figure", "why.svg", "--output", "why.xlsx").out
    assert "${HOME} 料金" in Path("why.svg").read_text()
    assert AWKWARD in pd.read_excel("why.xlsx", engine="openpyxl")
    assert voten.json("functions", churn.path, "--from", AWKWARD, "--top", 1)["channels"][0]["from"] == AWKWARD


def test_rows_without_a_label_and_a_class_of_one_row_are_handled(voten):
    frame = customers(80)
    frame.loc[[0, 1, 2], "churned"] = ["", "?", "maybe"]
    frame.to_csv("table.csv", index=False)
    done = voten("train", "table.csv", "--target", "churned", "train.epochs=1", "model.engine=table", "--json")
    assert all(text in done.err for text in ("2 rows of table.csv have no 'churned'", "maybe (1)"))
    assert sum(json.loads(done.out)["rows"].values()) == 78
    assert 0 <= json.loads(done.out)["test"]["auc"] <= 1


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda x: x.assign(churned="no"), "", "'churned' is 'no' in every row"),
        (lambda x: x[["customer id", "country", "churned"]], "", "no usable column"),
        (lambda x: x[:0], "", "no rows"),
        (lambda x: x[:4].assign(churned=list("abab")).drop(columns="joined"), "", "Too few rows"),
        (lambda x: x.rename(columns={"churned": "churn"}), "", "Did you mean 'churn'"),
        (lambda x: x.assign(churned=""), "", "No row of table.csv has a value"),
        (lambda x: x, "--ignore plam", "Did you mean 'plan'"),
        (lambda x: x, "--ignore churned", "both target and left out"),
        (lambda x: x, "--task regression --weight age", "Weights must be numbers from 0 up"),
        (lambda x: x, "--class-weight maybe=2", "Unknown class 'maybe'"),
        (lambda x: x, "--split-time age", "line 2 of table.csv has none"),
        (lambda x: x, "--split-group country", "Too few groups"),
        (lambda x: x, "--encoding cp1215", "Unknown encoding"),
        (lambda x: x, "train.monitor=r2", "r2 does not score classes"),
        (lambda x: x, "dataset=CT", "not both"),
        (lambda x: pd.concat([x] * 3).assign(churned=[f"c{n}" for n in range(1200)]), "", "limit is 1,000 classes"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_the_cause(voten, change, options, cause):
    change(customers()).to_csv("table.csv", index=False)
    assert cause in voten.refuses("train", "table.csv", "--target", "churned", *options.split())
    assert not Path("outputs").exists()


def test_a_hundred_thousand_levels_are_pooled():
    shops = np.concatenate([np.arange(100_000), np.arange(60_000) % 30])
    data = dataset(pd.DataFrame({"shop": [f"s{n}" for n in shops], "churned": shops % 2}))
    [shop] = data.encoding.features
    assert (len(shop.levels), shop.levels[-1], sum(shop.counts)) == (31, "(rare)", len(data.splits["train"]))
    assert shop.encode(pd.Series(["s99999", "new", "s0"])).tolist() == [30, 30, 0]


def test_labels_with_19_digits_stay_apart():
    labels = ["9000000000000000001", "9000000000000000002", "9000000000000000003"]
    assert dataset(customers(60).assign(churned=labels * 20)).encoding.classes == labels


def test_flags_that_are_apart_only_by_chance_are_not_folded():
    frame = customers(100).assign(has_dog=np.arange(100) < 5, has_cat=np.arange(100) > 95)
    assert {"has_dog", "has_cat"} <= set(dataset(frame).encoding.names)


def test_a_split_by_time_or_group_keeps_later_rows_and_whole_groups_apart():
    frame = customers().assign(day=np.arange(400) // 7 * 3, shop=np.arange(400) // 7)[["day", "shop", "churned"]]
    train, valid, test = (rows.values[:, 0] for rows in dataset(frame, time="day").splits.values())
    assert train.max() < valid.min() <= valid.max() < test.min()
    data = dataset(frame, group="shop")
    days = [set(rows.values[:, 0].tolist()) for rows in data.splits.values()]
    assert (data.encoding.names, sum(map(len, days)), len(set.union(*days))) == (["day"], 58, 58)
    assert 80 <= len(data.splits["test"]) < 87


def test_a_test_file_gives_the_test_rows(voten):
    customers().to_csv("table.csv", index=False)
    customers(50, seed=1).iloc[:, ::-1].to_excel("later.xlsx", index=False)
    done = voten.json(
        "train", "table.csv", "--target", "churned", "--test", "later.xlsx", "train.epochs=1", "model.engine=table"
    )
    assert done["rows"] == {"train": 360, "valid": 40, "test": 50}
    assert voten.json("evaluate", "--input", "later.xlsx")["test"] == done["test"]
    customers(50).assign(churned="TRUE.").to_csv("later.csv")
    assert "Did you mean 'TRUE'" in voten.refuses("train", "table.csv", "--target", "churned", "--test", "later.csv")


@pytest.mark.parametrize(
    ("options", "share"),
    [("", 0.2), ("--class-weight balanced", 0.5), ("--class-weight b=12", 0.75), ("--weight w", 0.6)],
)
def test_weights_move_the_prediction_to_the_weighted_share(voten, options, share):
    frame = pd.DataFrame({"noise": ["x", "y"] * 500, "label": (["a"] * 8 + ["b"] * 2) * 100})
    (frame.assign(w=np.where(frame.label == "b", 3, 0.5)) if "--weight" in options else frame).to_csv(
        "t.csv", index=False
    )
    words = ["train.epochs=5", "model.engine=table", *options.split()]
    folder = voten.json("train", "t.csv", "--target", "label", *words)["run"]
    assert load(folder).predict_many(frame).p_b.mean() == pytest.approx(share, abs=0.04)


def test_a_quantity_is_detected_and_scored_in_its_own_units(voten, spend):
    frame = customers(200, seed=1)
    found = predicted(voten, spend, frame)[0]
    assert list(found) == ["prediction"]
    true, guess = frame.spend, found.prediction.astype(float)
    expected = {"rmse": peer.root_mean_squared_error, "mae": peer.mean_absolute_error, "r2": peer.r2_score}
    scores = voten.json("evaluate", spend.path, "--input", "next.csv")["test"]
    assert scores == pytest.approx({name: metric(true, guess) for name, metric in expected.items()}, rel=1e-4)
    assert scores["r2"] > 0.8
    voten("relevance", spend.path, "--input", "next.csv", "--max-rows", 1, "--output", "why.csv")
    why = pd.read_csv("why.csv").iloc[0]
    assert why["_base"] + why[spend.encoding.names].sum() == pytest.approx(guess[0]) == why["_score"]
    assert "no class to choose" in voten.refuses("paths", spend.path, "--class", "spend")


@pytest.mark.parametrize(
    "command",
    [
        "paths",
        "paths --row 0",
        "functions --top 2",
        "single-sighted --top 2",
        "concepts --top 1",
        "faithfulness",
        "explain",
    ],
)
def test_every_explanation_takes_a_quantity(voten, spend, command):
    done = voten.json(*command.split(), spend.path)
    assert len(pd.read_csv(done["output"])) > 1
    assert Path(done["figure"]).is_file()


def test_a_quantity_is_pruned_and_fine_tuned_in_its_own_units(voten, spend):
    done = voten.json("prune", spend.path, "--metric", "rmse", "--keep", 0.3, "--finetune", "--cycles", 1)
    assert done["channels"]["after"] <= 0.3 * done["channels"]["before"]
    assert done["test"]["after"]["rmse"] < 1.3 * done["test"]["before"]["rmse"]
    done = voten.json("prune", spend.path)
    assert done["valid"]["after"]["r2"] >= done["valid"]["before"]["r2"] - 0.001 - 1e-6
    assert "auc does not score a quantity" in voten.refuses("prune", spend.path, "--metric", "auc")


def test_other_labelled_files_bring_their_weights():
    frame = pd.DataFrame({"a": np.arange(40) / 7, "w": np.arange(40) / 4, "y": ["u", "v"] * 20})
    frame[:4].to_csv("test.csv", index=False)
    learned = learn(frame, table={"weight": "w", "test_path": "test.csv"})
    assert learned.source.weights[-3:].tolist() == [0.25, 0.5, 0.75]
    table = open_for(learned.encoding, InputFile(Path("test.csv")), SILENT)
    [(rows, _)] = encoded_chunks(table, ReadingConfig(), learned.encoding, SILENT, labelled=True)
    assert rows.own_weights.tolist() == [0, 0.25, 0.5, 0.75]
