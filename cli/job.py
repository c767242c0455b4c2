"""One job of a sweep: `python -m voten.cli.job CONFIG.json FOLDER` trains into the folder, or goes on there."""

import sys
from pathlib import Path

from voten.config.schema import Config, parse
from voten.runs.manifest import MANIFEST, read_json
from voten.workflows import train

from .main import user_errors
from .terminal import Terminal

if __name__ == "__main__":
    settings, folder = map(Path, sys.argv[1:])
    with user_errors(), Terminal(as_json=False) as terminal:
        if (folder / MANIFEST).exists():
            train.resume(folder, terminal)
        else:
            train.train(parse(Config, read_json(settings)), folder, terminal)
