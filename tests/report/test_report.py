"""The HTML report, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from torch import nn

from builders import claims, frame_for, glass_run, mixed_frame, random_rows, train_frame
from voten import VotenRegressor, import_mlp
from voten.report.page import packed
from voten.runs.opening import open_run
from voten.voting.explain.explainer import Explainer
from voten.voting.explain.single_sighted import single_sighted
from voten.voting.explain.trace import Trace
from voten.workflows.report import report

QUIET = ["quic", "gpu", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("VOTEN_NEEDS_BROWSER") else pytest.skip)("install chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start as root
    for flag in [
        "headless",
        "no-first-run",
        "window-size=1280,900",
        *(f"disable-{x}" for x in QUIET),
        *(["no-sandbox"] if as_root else []),
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser):
    """Opens a report. Whatever a test does there, it must log nothing and fetch nothing."""
    addresses = []

    def open_report(*runs, **options):
        addresses.append(report(runs, Path(f"report{len(addresses)}.html"), **options).resolve().as_uri())
        browser.get(addresses[-1])
        drawn = "return location.href.endsWith(arguments[0]) && document.getElementById('summary') != null"
        name = addresses[-1].rpartition("/")[2]
        WebDriverWait(browser, 60, 0.05).until(lambda _: browser.execute_script(drawn, name))  # `get` can return early
        return browser

    browser.get("about:blank")
    browser.get_log("performance")
    yield open_report
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    fetched = [x["params"]["request"]["url"] for x in events if x["method"] == "Network.requestWillBeSent"]
    assert [address for address in fetched if not address.startswith("data:")] == addresses


def find(browser, selector):
    return browser.find_element("css selector", selector)


def make_run(kind):
    if kind.startswith("glass "):
        return glass_run(frame_for(kind.removeprefix("glass ")), Path("run"))
    if kind == "mlp":
        torch.manual_seed(0)
        activations = [nn.GELU(), nn.GELU("tanh"), nn.ELU(0.5), nn.SiLU(), nn.Softplus(2), nn.Tanh(), nn.LeakyReLU(0.2)]
        mlp = nn.Sequential(*(x for between in activations for x in (nn.Linear(4, 4), between)), nn.Linear(4, 1))
        for layer in mlp[::2]:
            nn.init.normal_(layer.weight, std=0.8)
        frame = pd.DataFrame(random_rows(90, 0, missing=False).float(), columns=list("abcd")).assign(
            y=["no", "yes"] * 45
        )
        return open_run(import_mlp(mlp, train=frame[:60], test=frame[60:], target="y"))
    frame, settings = mixed_frame(300), {"additive": ["model.hidden=[]"], "direct": ["model.engine=direct"]}
    if kind == "regression":
        frame = frame.assign(label=frame["size [/cm]"] * 10 + frame.noise * 50)
    return train_frame(frame, Path("run"), "train.epochs=2", *settings.get(kind, []))


def assert_paths(found, run, row, output, theta_s=0.7, theta_r=0.2):
    label = run.encoding.outputs[output] if run.encoding.classes else None
    [expected] = Trace(run, row, label, theta_s, theta_r).found.values()
    assert {(x["depth"], x["voter"], x["target"]): x["score"] for x in found} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "kind", ["deep", "additive", "regression", "direct", "mlp", "glass binary", "glass multiclass"]
)
def test_predictions_relevance_and_paths_are_pythons(page, mixed_run, kind):
    run = mixed_run if kind == "deep" else make_run(kind)
    browser, rows = page(run), run.sample["test"].values[:5].clone()
    rows[1, 1] = rows[2, 0] = rows[2, 2] = torch.nan
    rows[3, 2], rows[4, 0] = -1, 1e4 if kind in ("direct", "mlp") else torch.inf
    subjects = torch.tensor([1] * 5 if kind == "regression" else [0, 1, 1, 0, 1])
    expected, logits = Explainer(run.network, "stable")(rows, subjects), run.network.in_double().logits(rows)
    for number, row in enumerate(rows):
        shown, channels = browser.execute_script(
            """const { decision } = window.voten;
            Object.assign(decision.explorer, { thetaS: 0.7, thetaR: 0.2 });
            decision.subject = arguments[1];
            decision.load({ values: arguments[0], label: 0 });
            return [decision.shown, decision.explorer.channels];""",
            packed(row),
            int(subjects[number]),
        )
        assert shown["outputs"] == pytest.approx(logits[number].tolist(), rel=1e-9)
        if run.encoding.classes:
            assert shown["chances"] == pytest.approx(run.encoding.objective.link(logits)[number].tolist())
        assert shown["relevance"]["values"] == pytest.approx(expected.values[number].tolist(), rel=1e-5, abs=1e-6)
        assert shown["relevance"]["base"] == pytest.approx(float(expected.base[number]))
        assert_paths(channels, run, row, int(subjects[number]) if len(logits.T) > 1 else 0)


def test_special_values_and_a_log_link_are_pythons_too(page):
    frame, _ = claims(600)
    frame.loc[::7, "power"] = -9
    options = {"objective": "poisson", "exposure": "years", "special": {"power": -9}, "hidden": [2], "epochs": 3}
    model = VotenRegressor(**options).fit(frame.drop(columns="count"), frame["count"])
    browser = page(model.run_)
    for power in (-9, -8.5, 1.25):
        browser.execute_script(
            "window.voten.decision.load({ values: arguments[0], label: 0 })", packed(torch.tensor([power, 1.0]))
        )
        meaning, shown = find(browser, ".verdict").text.split(": ")
        assert meaning == "predicted count per unit of years"
        expected = model.predict(pd.DataFrame({"power": [power], "area": "town", "years": 1}))
        assert float(shown) == pytest.approx(expected[0], rel=1e-3)


def test_the_global_paths_follow_the_class_and_the_thresholds_by_keyboard(page, mixed_run):
    browser = page(mixed_run)
    Select(find(browser, "#decision-paths select")).select_by_visible_text("top")
    find(browser, "#decision-paths [name=thetaS]").send_keys(Keys.END, *[Keys.LEFT] * 40)
    find(browser, "#decision-paths [name=thetaR]").send_keys(Keys.HOME, *[Keys.RIGHT] * 5)
    channels = browser.execute_script("return window.voten.paths.channels")
    assert_paths(channels, mixed_run, None, 2, 0.6, 0.05)
    assert len(browser.find_elements("css selector", "#decision-paths .edge")) == len(channels)

    node = channels[0]["voter"]
    find(browser, f"#decision-paths .node[data-key='2:{node}']").send_keys(Keys.ENTER)
    assert f"if only L2H{node + 1} could vote" in find(browser, "#decision-paths .details").text
    points = browser.execute_script(
        "return arguments[0].getAttribute('d')", find(browser, "#decision-paths .details svg > path")
    )
    heights = np.array([float(point.split(",")[1]) for point in points[1:].split("L")])
    edges, counts = mixed_run.histograms[2].edges[node], mixed_run.histograms[2].counts[node]
    values = torch.linspace(edges[0], edges[counts.nonzero().max() + 1], len(heights))
    assert np.corrcoef(-heights, single_sighted(mixed_run.network, 2, node)(values[:, None])[:, 2])[0, 1] > 0.999999
    find(browser, "#decision-paths .details button").send_keys(Keys.ENTER)
    assert find(browser, "#decision-paths .details h3").text.endswith(f"→ L2H{node + 1}")


def test_what_if_follows_typed_missing_and_new_values(page, mixed_run):
    browser = page(mixed_run)
    picker = Select(find(browser, "#one-decision select"))
    assert {option.text.split(":")[0] for option in picker.options} == {"Confident and right", "Doubtful", "Wrong"}
    picker.select_by_index(len(picker.options) - 1)
    number = int(picker.first_selected_option.text.split("row ")[1].split(",")[0])
    row, before = mixed_run.sample["test"].values[number].clone(), find(browser, ".verdict").text
    assert mixed_run.network.logits(row[None]).argmax() != mixed_run.sample["test"].labels[number]
    for place, keys in [(0, "183.5"), (1, Keys.BACKSPACE)]:
        find(browser, f"[name=feature{place}]").send_keys(Keys.CONTROL, "a", Keys.NULL, keys)
    find(browser, "[name=feature2]").send_keys(Keys.END)
    row[:3] = torch.tensor([183.5, torch.nan, -1])
    chance, label = mixed_run.encoding.objective.link(mixed_run.network.logits(row[None]))[0].max(0)
    assert find(browser, ".verdict").text == f"{mixed_run.encoding.classes[label]}, with probability {chance:.1%}"
    assert "colour = a new level" in find(browser, "#one-decision").text
    browser.find_element("xpath", "//button[.='Undo my changes']").click()
    assert find(browser, ".verdict").text == before


def test_what_if_takes_and_shows_numbers_with_a_large_offset(page):
    steps = np.arange(300) % 20
    X, y = pd.DataFrame({"meter": 5e9 + steps / 4}), 1e9 + steps / 10
    model = VotenRegressor(hidden=[], epochs=10, learning_rate=0.1).fit(X, y)
    browser = page(open_run(model.save("run")))
    find(browser, "[name=feature0]").send_keys(Keys.CONTROL, "a", Keys.NULL, "5000000001.25")
    [expected] = model.predict(pd.DataFrame({"meter": [5000000001.25]}))
    assert float(find(browser, ".verdict").text.split(": ")[1].replace(",", "")) == pytest.approx(expected, abs=1e-3)
    assert "meter = 5,000,000,001.25" in find(browser, "#one-decision").text


def test_names_show_as_text(page):
    names = ["</script><b>one</b>", "<img src=x onerror=alert(1)>", "<!-- $data &amp;"]
    frame = mixed_frame(200).rename(columns={"noise": names[0]})
    frame = frame.assign(colour=frame.colour.replace("red", names[1]), label=frame.label.replace("top", names[2]))
    browser = page(train_frame(frame, Path("run"), "train.epochs=1"))
    assert all(name in find(browser, "main").get_attribute("textContent") for name in names)
    assert not browser.find_elements("css selector", "b, img")


def test_rows_can_be_left_out(page, mixed_run):
    assert "sample rows of the data" in find(page(mixed_run), "header").text
    browser = page(mixed_run, rows=False)
    assert "contains no rows" in find(browser, "header").text
    assert "with probability" in find(browser, ".verdict").text
    with_rows, without = (Path(f"report{number}.html").read_text() for number in range(2))
    held = [packed(row) for row in mixed_run.sample["test"].values]
    assert any(row in with_rows for row in held)
    assert not any(row in without for row in held)


def test_the_layout_holds_on_a_phone(page, mixed_run):
    browser = page(mixed_run)
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    )
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360


def test_pruned_constant_and_baseline_runs_get_what_applies(page, mixed_run, voten):
    sections = {}
    for keep in (0.5, 0):
        browser = page(open_run(voten.json("prune", mixed_run.path, "--keep", keep)["run"]))
        assert "channels were removed" in find(browser, "#summary").text
        sections[keep] = find(browser, "nav").text.splitlines()
    assert sections == {0.5: ["Summary", "Decision paths", "One decision"], 0: ["Summary"]}
    assert "Where it errs" in find(page(open_run(Path(voten.json("train", "model=tree")["run"]))), "main").text


@pytest.mark.parametrize(
    ("data", "structures", "measure", "pictures"),
    [("digits", "block l1", "ecd", 7), ("digits_mosaic", "shallow", "ecs", 4)],
)
def test_image_runs_go_side_by_side(page, voten, data, structures, measure, pictures):
    words = ["train", f"dataset={data}", "dataset.max_rows=400", "train.epochs=4"]
    folders = [Path(voten.json(*words, f"structure={name}")["run"]) for name in structures.split()]
    browser = page(*map(open_run, folders))
    assert f"{voten.json(measure, folders[0])[measure]['dtd']:.3f}" in find(browser, f"#{measure}").text
    Select(find(browser, "#heatmaps select")).select_by_visible_text("7")
    assert "Its true class is 7" in find(browser, "#heatmaps").text
    widths = browser.execute_script(
        "return Promise.all([...document.images].map((x) => x.decode().then(() => x.naturalWidth)))"
    )
    assert widths == [8 if data == "digits" else 24] * 2 * pictures * len(folders)


def test_the_command(voten, mixed_run):
    assert Path(voten.json("report", mixed_run.path, "--output", "a.html")["output"]).stat().st_size < 1e6
    assert ".html" in voten.refuses("report", mixed_run.path, "--output", mixed_run.path / "manifest.json")
    assert "voten compare" in voten.refuses("report", mixed_run.path, mixed_run.path)
