"""Short names that tell runs apart."""

from collections.abc import Sequence

from voten.runs.folder import BaseRun


def run_names(runs: Sequence[BaseRun]) -> list[str]:
    """The structures, with the data set if that differs too. If they are not all different, the folders."""
    mixed = len({run.manifest.dataset for run in runs}) > 1
    for names in ([run.title if mixed else run.manifest.model for run in runs], [run.path.name for run in runs]):
        if len(set(names)) == len(runs):
            return names
    return [f"{number}. {run.path}" for number, run in enumerate(runs, 1)]
