"""One job: `python -m voten.experiments.worker CONFIG.json FOLDER [TRACKER ...]` trains there, or goes on there."""

import json
import logging
import sys
from pathlib import Path

from voten.config.schema import Config, parse
from voten.errors import VotenError
from voten.experiments.trackers import Tracked
from voten.integrity import MANIFEST
from voten.names import visible
from voten.progress import Lines
from voten.workflows import train

LOG = logging.getLogger("voten")

if __name__ == "__main__":
    settings, folder = map(Path, sys.argv[1:3])
    # Python sends a warning to standard error, which is the job's log.
    lines = Lines(lambda line: LOG.warning(visible(line)))
    try:
        progress = Tracked(lines, sys.argv[3:])
        if (folder / MANIFEST).exists():
            train.resume(folder, progress)
        else:
            train.train(parse(Config, json.loads(settings.read_bytes())), folder, progress)
    except (VotenError, OSError) as error:
        LOG.error("Error: %s", visible(str(error)))
        sys.exit(2)
