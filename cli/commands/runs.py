"""`voten runs`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.names import METRIC_NAMES

from ..options import JsonFlag
from ..terminal import Terminal, number, table

SHOWN = ("accuracy", "auc", "r2", "deviance", "huber_loss", "pinball_loss")


def runs(
    root: Annotated[Path, typer.Argument(metavar="DIR", help="Where to look.")] = Path("outputs"),
    as_json: JsonFlag = False,
) -> None:
    """List the runs and their test scores."""
    from voten.workflows.runs import summaries

    terminal, records, lines = Terminal(as_json), summaries(root), []
    shown = [metric for metric in SHOWN if any(metric in x.get("test", {}) for x in records)]
    for record in records:
        data = f"{record['dataset']} (synthetic)" if record.get("synthetic") else record.get("dataset", "")
        model = ", ".join(filter(None, map(record.get, ("model", "objective"))))  # each has a deviance of its own
        line = [str(Path(record["run"]).relative_to(root)), data, model]
        if record["status"] == "finished":
            size = "" if record["channels"] is None else f"{record['channels']:,}"
            line += [size, *(number(record["test"][x]) if x in record["test"] else "" for x in shown)]
        else:
            line += [record["status"]]
        if "error" in record:
            terminal.notice(record["error"])
        lines.append(line)
    listing = table(
        f"Runs under {root}, oldest first, with test scores",
        ["run", "data", "model", "channels", *(METRIC_NAMES[metric] for metric in shown)],
        lines,
        words=3,
    )
    terminal.show({"runs": records}, listing if records else f"No runs under {root}. Start with `voten train`.")
