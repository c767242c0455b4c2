"""The one way from settings to a typed config, for the command line and for Python."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from voten.config.own import NO_CONFIGS, OwnConfigs
from voten.config.presets import GROUPS, options_of, own_settings, preset_values
from voten.config.schema import Config, FileConfig, parse
from voten.config.sizing import apply_tuning
from voten.config.words import parse_word
from voten.errors import VotenError, unknown

_DELETED = object()


def compose_config(
    words: Sequence[str] = (), values: Mapping[str, Any] | None = None, own: OwnConfigs = NO_CONFIGS
) -> Config:
    """`words` are `key=value` in Hydra's grammar. `values` have dotted keys, are taken as they are, and win."""
    overrides = [parse_word(word) for word in words]
    settings = {x.key_or_group: _DELETED if x.is_delete() else x.value() for x in overrides}
    for key, value in _verbatim(values or {}).items():
        whole_section = key in GROUPS and isinstance(value, dict)
        settings |= {f"{key}.{name}": item for name, item in value.items()} if whole_section else {key: value}
    added = [x.key_or_group for x in overrides if x.is_add() or x.is_force_add()]

    file = own.file.yielding_to(_choices(settings))
    settings = _verbatim(file.settings) | settings
    choices = _choices(settings)
    presets = {"dataset": file.dataset} if file.dataset else {}
    presets |= {group: name for group, name in choices.items() if group not in file.sections}
    composed: dict[str, Any] = {"model": None} | preset_values(presets, own.folder)
    presets = composed.pop("chosen", {}) | presets  # a data set's file may choose the user's own model
    for group in (x for x in GROUPS if x not in presets and x not in file.sections):
        _check_name(group, settings.get(f"{group}.name"), composed.get(group) or {}, own.folder)
    extended = own_settings({x: name for x, name in presets.items() if x not in file.sections}, own.folder)
    _before_renaming(composed, extended)
    settings = extended | settings
    composed["overrides"] = list(dict.fromkeys([*file.overrides, *choices, *settings]))
    _tune(composed, presets)
    composed |= _verbatim(file.sections)
    _check_pairing(composed, choices)

    known = [*GROUPS, *_keys(asdict(_resolved(composed)))]
    for key, value in settings.items():
        if key not in known and key not in added:
            raise _unknown_key(key, known)
        if key not in choices:
            _set(composed, key, value)
    config = _resolved(composed)
    return _without_addresses(config) if config.dataset.path and (own.path or own.folder) else config


def _before_renaming(composed: dict[str, Any], extended: dict[str, Any]) -> None:
    """A file that extends a published data set finds its files where that one does."""
    for group in (group for group in GROUPS if f"{group}.name" in extended):
        section = composed[group]
        if section.get("source") == "published" and "name" in section:
            section.setdefault("folder", section["name"])
        section.setdefault("name", extended[f"{group}.name"])


def _tune(composed: dict[str, Any], choices: dict[str, str]) -> None:
    """By the data set's entry for the packaged model, and then by any for the user's own that extends it."""
    tuned, group = composed.pop("tuned", {}), "model" if composed["model"] else "structure"
    for name in dict.fromkeys([composed.get(group, {}).get("name"), choices.get(group)]):
        apply_tuning(composed, tuned.get(name, {}))


def _without_addresses(config: Config) -> Config:
    """Or a config that someone sent could download a file of their choice into a folder of their choice."""

    def by_hand(files: list[FileConfig]) -> list[FileConfig]:
        return [replace(x, url=None, hint=f"It is at {x.url}.") if x.url else x for x in files]

    dataset = config.dataset
    return replace(config, dataset=replace(dataset, files=by_hand(dataset.files), archives=by_hand(dataset.archives)))


def _choices(settings: dict[str, Any]) -> dict[str, str]:
    """The file chosen in each group."""
    return {key: str(value) for key, value in settings.items() if key in GROUPS and value is not _DELETED}


def _check_name(group: str, name: Any, default: dict[str, Any], folder: Path | None) -> None:
    """A name chooses nothing, so the default would be trained under another file's name."""
    if name != default.get("name") and name in options_of(group, folder):
        raise VotenError(f"{group}.name only names your variant. To choose {name}, give {group}={name}.")


def _check_pairing(composed: dict[str, Any], choices: dict[str, str]) -> None:
    name, images = composed["dataset"]["name"], composed["dataset"].get("images")
    if images and "model" in choices:
        raise VotenError(f"model= is for tables, and {name} holds images. Choose a structure= instead.")
    if not images and "structure" in choices:
        raise VotenError(f"structure= is for images, and {name} is a table. Choose a model=, or try dataset=digits.")
    if bool(images) != bool(composed.get("structure")):
        raise VotenError(f"{name} needs a {'structure=, for images' if images else 'model=, for tables'}. Choose one.")
    if images and images.get("mosaic", False) != (composed["structure"]["kind"] == "rnn"):
        reads, example = ("single images", "digits") if images["mosaic"] else ("mosaics", "digits_mosaic")
        raise VotenError(
            f"structure={composed['structure']['name']} reads {reads}, which {name} does not hold. "
            f"Choose a data set such as dataset={example}, or leave structure= out."
        )
    if "train" in choices and not composed["dataset"].get("paper"):
        raise VotenError(f"No schedule is published for {name}. Leave out train=paper.")


def _set(section: dict[str, Any], key: str, value: Any) -> None:
    """A dict adds to the dict that it meets, and any other value takes the place of the old one."""
    *outer, last = key.split(".")
    for name in outer:
        if not isinstance(section.get(name), dict):
            section[name] = {}
        section = section[name]
    if value is _DELETED:
        section.pop(last, None)
    else:
        section[last] = _merged(section.get(last), value)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _verbatim(value: Any) -> Any:
    """A column called `${x}` is no reference to a key."""
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    if isinstance(value, Mapping):
        return {key: _verbatim(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_verbatim(item) for item in value]
    return value


def _resolved(composed: dict[str, Any]) -> Config:
    try:
        tree = OmegaConf.create(composed, flags={"allow_objects": True})  # such as NumPy's numbers
        return parse(Config, OmegaConf.to_container(tree, resolve=True))
    except OmegaConfBaseException as error:
        raise VotenError(f"Cannot apply the settings: {str(error).splitlines()[0]}") from error


def _keys(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def _unknown_key(key: str, known: list[str]) -> VotenError:
    """A key that ends in the same word is likelier to be meant than one that is spelled alike."""
    section, _, last = key.rpartition(".")
    for ending in (f".{last}", f"_{last}"):
        if alike := [name for name in known if name.endswith(ending)]:
            meant = max(alike, key=lambda name: name.startswith(f"{section}."))
            return VotenError(f"Unknown key '{key}'. Did you mean '{meant}'?")
    return unknown("key", key, [name for name in known if name.rpartition(".")[0] == section] or known)
