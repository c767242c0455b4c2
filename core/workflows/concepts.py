"""`voten concepts`."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from voten.data.files.inputs import InputFile
from voten.figures.canvas import draw_note
from voten.figures.concepts import draw_concepts
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Findings, Saver
from voten.runs.rows import with_rows
from voten.runs.voting_run import VotingRun
from voten.voting.explain.concepts import Concepts, Contrast
from voten.workflows.effects import chosen_effects, draw_page

NO_CONCEPTS = "This model has no concepts: each feature votes by itself."


def concepts(
    run: VotingRun,
    names: list[str],
    top: int,
    destination: Destination,
    progress: Progress = SILENT,
    file: InputFile | None = None,
) -> Findings:
    """What the named concepts, or the `top` most relevant ones, respond to."""
    if run.as_layered().interactions:
        return _interactions(run, names, top, Saver(run, destination, progress, "concepts", *names[:2]), progress)
    run = with_rows(run, progress, file, labelled=False)
    describer = Concepts(run.as_layered().network, run.encoding, run.sample["train"])
    features, rows = run.encoding.features, describer.rows
    saver = Saver(run, destination, progress, "concepts", *names[:2], input=file.path if file else None)
    found = describer.chosen(names, top)

    records, lines = [], []
    for concept in found:
        contrasts = [vars(contrast) | {"feature": features[contrast.feature].name} for contrast in concept.contrasts]
        summary = {"concept": concept.name, "description": concept.description, "relevance": concept.relevance}
        records.append(summary | {"features": contrasts})
        lines += [summary | contrast for contrast in contrasts]
    source = f"rows of {file.path.name}" if file else "training rows"
    title = f"What the concepts respond to, in {len(rows):,} {source}\n{run.title}"
    if found:
        draw_concepts(found, run.encoding, rows, title, saver.figure)
    else:
        draw_note(NO_CONCEPTS, title, saver.figure)
    columns = ["concept", "description", "relevance", *(field.name for field in fields(Contrast))]
    return Findings(records, {"concepts": saver.figure}, {"concepts": saver.save(pd.DataFrame(lines, columns=columns))})


def _interactions(run: VotingRun, names: list[str], top: int, saver: Saver, progress: Progress) -> Findings:
    """Pairs and formulas stand in the place of concepts. Each has its picture and its sentence."""
    found = chosen_effects(run, [], names, progress)
    found = replace(found, effects=[], interactions=found.interactions[: None if names else top])
    records = [{"concept": x.name, "description": x.sentence, "relevance": x.share} for x in found.interactions]
    output = saver.save(pd.DataFrame(records))
    for record, interaction in zip(records, found.interactions, strict=True):
        record["features"] = [{"feature": run.encoding.names[number]} for number in interaction.features]
    draw_page(run, found, int(np.sum([x.shares for x in found.interactions], 0).argmax()), saver.figure, whole=False)
    return Findings(records, {"concepts": saver.figure}, {"concepts": output})
