"""The report of CT's 64×2 network: its size, the time to write it, and the time to redraw it in Chromium."""

import os
import shutil
import statistics

from selenium import webdriver

from harness import RUNS, main, timed, trained, voten

# From a change of an input to the end of the next frame's painting.
REDRAW = """
const [selector, value, done] = arguments, input = document.querySelector(selector);
input.scrollIntoView();
setTimeout(() => {
  const started = performance.now();
  input.value = value;
  input.dispatchEvent(new Event(input.tagName === "SELECT" ? "change" : "input"));
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
}, 100);
"""
CHANGES = {
    "class": ("[name=class]", [1, 2, 3, 4, 5, 6, 0]),
    "global paths": ("#paths [name=thetaS]", [n / 10 for n in range(1, 11)]),
    "what if": ("[name=feature0]", range(2000, 3800, 90)),
    "local paths": ("#case [name=thetaS]", [n / 10 for n in range(1, 11)]),
    "what if, all paths": ("[name=feature0]", range(2000, 3800, 90)),
}


def report():
    run, path = trained("voten"), RUNS / "report.html"
    done, seconds = timed(lambda: voten("report", run.path, "--output", path))
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = [
        "headless",
        "window-size=1280,900",
        *(f"disable-{x}" for x in ("gpu", "background-networking", "component-update")),
    ]
    if os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    redraws = {}
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.get(path.resolve().as_uri())
        for name, (selector, values) in CHANGES.items():
            times = [browser.execute_async_script(REDRAW, selector, value) for value in values]
            redraws[name] = {"median": statistics.median(times), "worst": max(times)}
    return {
        "mb": done["bytes"] / 1e6,
        "seconds": seconds,
        "time_ratio": seconds / run.metrics["seconds"]["fit"],
        "redraw_ms": redraws,
    }


if __name__ == "__main__":
    main([report])
