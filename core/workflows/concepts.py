"""What the important concepts respond to."""

from dataclasses import fields

import pandas as pd

from voten.figures.canvas import draw_note
from voten.figures.concepts import draw_concepts
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Saver
from voten.runs.voting_run import Run
from voten.voting.explain.concepts import Concepts, Contrast
from voten.voting.explain.nodes import Findings, find_node, in_turns
from voten.voting.explain.relevance import global_relevance

NO_CONCEPTS = "This model has no hidden layer, and so no concepts."


def concepts(run: Run, names: list[str], top: int, destination: Destination, progress: Progress = SILENT) -> Findings:
    """What the named concepts, or the `top` most relevant ones, respond to."""
    network, features, rows = run.network, run.encoding.features, run.sample["train"].values
    saver = Saver(run, destination, progress, "concepts", *names[:2])
    relevance, depths = global_relevance(network), range(1, len(network.layers))
    ranked = [[(depth, n) for n in relevance[depth].argsort(descending=True, stable=True).tolist()] for depth in depths]
    nodes = [find_node(network, name, depths) for name in names] or in_turns(ranked[::-1], top)
    describer = Concepts(network, features, rows)
    found = [describer.describe(*node) for node in nodes]

    records, lines = [], []
    for (depth, node), concept in zip(nodes, found, strict=True):
        contrasts = [vars(contrast) | {"feature": features[contrast.feature].name} for contrast in concept.contrasts]
        summary = {
            "concept": concept.name,
            "description": concept.description,
            "relevance": float(relevance[depth][node]),
        }
        records.append(summary | {"features": contrasts})
        lines += [summary | contrast for contrast in contrasts]
    title = f"What the concepts respond to, in {len(rows):,} training rows\n{run.title}"
    if found:
        draw_concepts(found, features, rows.numpy(), title, saver.figure)
    else:
        draw_note(NO_CONCEPTS, title, saver.figure)
    columns = ["concept", "description", "relevance", *(field.name for field in fields(Contrast))]
    return Findings(records, {"concepts": saver.figure}, {"concepts": saver.save(pd.DataFrame(lines, columns=columns))})
