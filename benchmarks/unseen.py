"""The default and the readable model beside CatBoost, on tables that did not tune them. As in `suite.py`."""

import json
import warnings

import numpy as np
import pandas as pd

from harness import main
from suite import SPLITS, error, geometric_mean, split_frame, tables_folder
from suite_models import OURS, PEERS
from voten.config.composer import compose_config
from voten.data.files.own import load_own
from voten.progress import SILENT

CLEAN = ("compas", "give_me_some_credit", "amazon_employee_access", "letter")
AS_SAVED = {  # with what a user must say of each
    "AirQualityUCI.csv": {"dataset.table.reading.missing": ["-200"]},
    "Residential-Building-Data-Set.xlsx": {"dataset.ignore": ["V-10"]},  # a second target
    "hmeq.sas7bdat": {},
    "hypothyroid.arff": {},
    "nlsw88.dta": {"dataset.ignore": ["logwage"]},
}
RAREST_CLASS = 20  # rows; a rarer one could miss a split's training rows


def unseen_tables():
    """Each table's name, its entry in the index, and its rows."""
    for about in json.loads((tables_folder() / "index.json").read_text()):
        if about["name"] in CLEAN:
            yield about["name"], about, pd.read_parquet(tables_folder() / f"{about['name']}.parquet")
    folder = tables_folder().with_name("as-saved")
    for about in json.loads((folder / "index.json").read_text()):
        if about["file"] in AS_SAVED:
            named = {"dataset.path": str(folder / about["file"]), "dataset.target": about["target"]}
            frame = load_own(compose_config(["dataset=table"], named | AS_SAVED[about["file"]]).dataset, SILENT).frame
            if about["task"] != "regression":
                frame = frame.groupby(about["target"]).filter(lambda rows: len(rows) >= RAREST_CLASS)
            yield about["file"], about, frame


def against_catboost():
    results = {"voten_glass": {}, "voten_auto": {}}
    for name, about, frame in unseen_tables():
        fits = [errors(about["target"], about["task"], *split_frame(frame, split)) for split in SPLITS]
        for model, own in results.items():
            ratios = [fit[model]["error"] / fit["catboost"]["error"] for fit in fits]
            own[name] = {"error": geometric_mean(ratios), "readable": sum("turns" in fit[model] for fit in fits)}
            own[name] |= {x: sum(fit[model].get(x, 0) for fit in fits) for x in ("interactions", "turns", "curves")}
            print(model, name, own[name], flush=True)
    return {
        x: own | {"geometric_mean": geometric_mean([y["error"] for y in own.values()])} for x, own in results.items()
    }


def errors(target, task, train, test):
    def measured(fit):
        predict, facts = fit(train.drop(columns=target), train[target], task)
        return facts | {
            "error": error(task, test[target], predict(test.drop(columns=target)), np.unique(train[target]))
        }

    found = {"catboost": measured(PEERS["catboost"]), "voten_auto": measured(OURS["voten_auto"])}
    is_same = found["voten_auto"]["network"] == "glass"
    return found | {"voten_glass": found["voten_auto"] if is_same else measured(OURS["voten_glass"])}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([against_catboost])
