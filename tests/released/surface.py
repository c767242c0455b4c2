"""What a program can rely on, as lists of names. A release keeps its own in `<commit>/surface.json`."""

import enum
import inspect
import typing

import pandas as pd
import typer
from sklearn.datasets import load_wine

import voten
from voten.cli.main import app

TABLE = ["rows.csv", "--target", "label", "train.epochs=2"]
IMAGES = ["dataset.max_rows=200", "train.epochs=1"]
# In order: later calls use the runs of earlier ones.
CALLS = [
    ["train", *TABLE, "--dry-run"],
    ["train", *TABLE, "model.hidden=[3]", "--out", "outputs/voting"],
    ["train", *TABLE, "model=lightgbm", "model.rounds=3", "--out", "outputs/lightgbm"],
    ["train", "dataset=digits", *IMAGES, "--out", "outputs/cnn"],
    ["train", "dataset=digits_mosaic", *IMAGES, "--out", "outputs/rnn"],
    ["evaluate", "outputs/voting"],
    ["predict", "outputs/voting", "--input", "rows.csv", "--output", "out.csv"],
    ["paths", "outputs/voting"],
    ["relevance", "outputs/voting", "--max-rows", "3"],
    ["relevance", "outputs/voting", "--row", "0", "--rule", "shapley"],
    ["relevance", "outputs/voting", "--row", "0", "--rule", "paper"],
    ["relevance", "outputs/lightgbm", "--row", "0"],
    ["functions", "outputs/voting", "--top", "1"],
    ["single-sighted", "outputs/voting", "--top", "1"],
    ["concepts", "outputs/voting", "--top", "1"],
    ["explain", "outputs/voting"],
    ["explain", "outputs/cnn", "--row", "0"],
    ["faithfulness", "outputs/voting"],
    ["faithfulness", "outputs/cnn", "--max-rows", "2"],
    ["ecd", "outputs/cnn", "--max-rows", "4"],
    ["ecs", "outputs/rnn", "--max-rows", "4"],
    ["prune", "outputs/voting", "--keep", "0.5", "--out", "outputs/pruned"],
    ["report", "outputs/voting"],
    ["compare", "outputs/voting"],
    ["runs"],
    ["data"],
    ["sweep", "model=tree"],
    ["reproduce", "mlp", "--quick", "dataset=cancer", "train.epochs=1", "model.depth=1", "model.width=4"],
]


def write_rows():
    """Synthetic: the label says whether a + b is above 10."""
    rows = pd.DataFrame([(a, b) for a in range(12) for b in range(11)], columns=["a", "b"])
    rows.assign(label=rows.a + rows.b > 10).to_csv("rows.csv", index=False)


def json_keys(value, path=""):
    """Dotted keys, with `[]` for the items of a list."""
    if isinstance(value, list):
        return sorted({key for item in value for key in json_keys(item, f"{path}[]")})
    if isinstance(value, dict):
        # The notes are by node, and which nodes lie on a path is the model's own matter.
        below = [key for name in value if name != "notes" for key in json_keys(value[name], f"{path}.{name}")]
        return sorted([f"{path}.{name}" for name in value] + below)
    return []


def choices(hint):
    if isinstance(hint, enum.EnumType):
        return [member.value for member in hint]
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    return [choice for inner in typing.get_args(hint) for choice in choices(inner)]


def command_line():
    """Each command, each of its arguments and options, and each choice of those."""
    group = typer.main.get_command(app)
    names = []
    for name, command in {"": group, **group.commands}.items():
        names.append(name)
        hints = typing.get_type_hints(command.callback)
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        for parameter in command.params:
            flags = [*parameter.opts, *parameter.secondary_opts]
            if parameter in arguments:
                flags = [f"<{arguments.index(parameter)}>"]
            for flag in flags:
                names.append(f"{name} {flag}")
                names += [f"{name} {flag} {choice}" for choice in choices(hints.get(parameter.name))]
                if parameter.multiple or parameter.nargs == -1:
                    names.append(f"{name} {flag} ...")
    return names


def python_names():
    """Each public name, and each parameter with its place or its default."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = voten.VotenClassifier(hidden=[2], epochs=1).fit(X, y)
    holders = {"VotenClassifier": model, "Relevance": model.relevance(X[:1])}
    names = [f"{name}.{key}" for name, x in holders.items() for key in vars(x) if not key.startswith("_")]
    functions = {name: getattr(voten, name) for name in voten.__all__ if name != "VotenError"}
    functions["Relevance.to_shap"] = holders["Relevance"].to_shap
    for kind in (voten.VotenClassifier, voten.VotenRegressor):
        for name in ("fit", "predict", "predict_proba", "score", "relevance", "paths", "prune", "save"):
            if hasattr(kind, name):
                functions[f"{kind.__name__}.{name}"] = getattr(kind, name)
    for name, function in functions.items():
        for place, parameter in enumerate(inspect.signature(function).parameters.values()):
            names.append(f"{name}({parameter.name})")
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                names.append(f"{name}({parameter.name} at {place})")
            if parameter.default is not parameter.empty:
                names.append(f"{name}({parameter.name} is optional)")
    return sorted({*voten.__all__, *functions, *names})
