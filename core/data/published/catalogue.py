"""Which data sets are at hand."""

from voten.config.schema import DatasetConfig
from voten.data.images.sources import cifar_batches
from voten.data.published.finding import data_folder, find_archive, find_file


def status(config: DatasetConfig) -> str:
    if config.source == "bundled":
        return "built in"
    if config.synthetic:
        return "synthetic"
    if config.source == "file":
        return "present" if config.path and data_folder(config).exists() else "absent"
    unpacked = config.images and config.images.format == "cifar" and cifar_batches(config)
    at_hand = unpacked or find_archive(config) or all(find_file(file, config) for file in config.files)
    return "present" if at_hand else "absent"
