"""`voten runs`."""

import json
from pathlib import Path
from typing import Any

from voten.errors import VotenError
from voten.runs.stored import OUTPUTS, StoredRun, run_folders


def summaries(root: Path = OUTPUTS) -> list[dict[str, Any]]:
    """One plain record per run, oldest first."""
    records = []
    for folder in run_folders(root):
        record: dict[str, Any] = {"run": str(folder)}
        try:
            stored = StoredRun(folder)
            manifest = stored.manifest
            record |= {
                key: getattr(manifest, key) for key in ("dataset", "model", "seed", "synthetic", "parent", "started")
            }
            record["status"] = "finished" if manifest.finished else "unfinished"
            if manifest.finished:
                metrics = stored.read("metrics.json", lambda content: dict(json.loads(content)))
                record |= {key: metrics.get(key) for key in ("channels", "parameters", "valid", "test", "seconds")}
                record["notices"] = metrics.get("notices", [])
                record["objective"] = stored.json("encoding.json").get("loss")
        except VotenError as error:
            record |= {"status": "unreadable", "error": str(error)}
        records.append(record)
    return sorted(records, key=lambda record: record.get("started", ""))
