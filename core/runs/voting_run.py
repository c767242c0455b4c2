"""The run of a voting network."""

from dataclasses import asdict, dataclass
from pathlib import Path

from voten.config.schema import parse
from voten.data.encoding import Encoding
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.folder import BaseRun, open_finished, seal
from voten.runs.manifest import read_json, reading, write_json
from voten.runs.networks import pack_network, unpack_network
from voten.voting.network import VotingNetwork
from voten.voting.statistics import Histograms

FILES = ("encoding.json", "network.json", "weights.safetensors", "histograms.safetensors")


@dataclass(frozen=True)
class Run(BaseRun):
    encoding: Encoding
    network: VotingNetwork
    histograms: list[Histograms]  # one per node layer


def finish_run(run: Run) -> Run:
    folder = run.path
    arrays, layers = pack_network(run.network)
    write_json(folder / "encoding.json", asdict(run.encoding))
    write_json(folder / "network.json", {"layers": layers})
    write_arrays(folder / "weights.safetensors", arrays)
    write_arrays(folder / "histograms.safetensors", {f"nodes{n}": vars(x) for n, x in enumerate(run.histograms)})
    return seal(run, FILES)


def load_run(folder: Path | str) -> Run:
    folder = Path(folder)
    base = open_finished(folder, FILES)
    with reading(folder / "encoding.json"):
        encoding = parse(Encoding, read_json(folder / "encoding.json"))
    with reading(folder / "weights.safetensors"):
        layers = read_json(folder / "network.json")["layers"]
        network = unpack_network(read_arrays(folder / "weights.safetensors")[0], layers)
    with reading(folder / "histograms.safetensors"):
        nodes = read_arrays(folder / "histograms.safetensors")[0]
        histograms = [Histograms(**nodes[f"nodes{depth}"]) for depth in range(len(layers) + 1)]
    return Run(**vars(base), encoding=encoding, network=network, histograms=histograms)
