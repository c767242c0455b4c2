"""The docs' Python examples and the credit guide run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from builders import loans

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = [code for text in PAGES.values() for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs(code):
    exec(code, {})  # each has assertions of its own


def test_the_credit_guide_runs_on_made_up_loans(voten):
    loans().to_csv("loans.csv", index=False)
    loans(50, seed=1).drop(columns=["status", "region"]).to_csv("applications.csv", index=False)
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[ROOT / "docs" / "credit.md"], re.DOTALL)
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        voten(*shlex.split(line)[1:])
    final = voten.json("evaluate", "runs/final")
    assert final["constraints"] == {"increasing": ["debt"], "decreasing": ["income"]}
    assert final["test"]["auc"] > 0.75
    assert pd.read_csv("decisions.csv").reason_1.notna().any()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?m)^    .*", "", PAGES[page])):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ], anchor
