"""Which data sets are at hand."""

from voten.config.schema import DatasetConfig
from voten.data.images.sources import cifar_batches
from voten.data.published.download import find_file


def status(config: DatasetConfig) -> str:
    if config.source == "bundled":
        return "built in"
    if config.synthetic:
        return "synthetic"
    unpacked = config.images and config.images.format == "cifar" and cifar_batches(config)
    return "present" if unpacked or all(find_file(file, config) for file in config.files) else "absent"
