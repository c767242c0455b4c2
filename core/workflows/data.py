"""`voten data`."""

from typing import Any

from voten.config.schema import DatasetConfig
from voten.data.dataset import row_counts
from voten.data.loading import load_data
from voten.data.published.catalogue import status
from voten.data.published.finding import data_folder, find_file
from voten.progress import SILENT, Progress


def data_set(config: DatasetConfig, *, prepare: bool, progress: Progress = SILENT) -> dict[str, Any]:
    """Whether and where it is at hand. With `prepare`, it is first downloaded, verified and read."""
    rows = row_counts(load_data(config, None, progress, download=True).splits) if prepare else None
    record = {"name": config.name, "kind": "images" if config.images else "table", "status": status(config)}
    if config.files and not config.synthetic:
        found = find_file(config.files[0], config)
        record["source"] = "download" if all(file.url for file in config.files) else "by hand"
        record["folder"] = str(found.parent if found else data_folder(config))
    return record | {"rows": rows}
