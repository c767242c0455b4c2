"""The run of a voting network. An MLP and a NAM are saved as such too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.data.files.few_rows import FewRows
from voten.errors import VotenError, listed
from voten.explaining.effects import Effects
from voten.explaining.histograms import Histograms
from voten.explaining.profiles import Profile, profiles
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.runs.arrays import from_bytes, to_bytes
from voten.runs.base import TableRun
from voten.runs.networks import pack_network, unpack_network
from voten.runs.stored import Files, StoredRun, json_file
from voten.runs.summaries import Summaries
from voten.scorer.background import Background
from voten.voting.explain.bands import Bands
from voten.voting.explain.dependence import network_effects
from voten.voting.explain.expectations import measure_background
from voten.voting.explain.explainer import importances
from voten.voting.explain.paths import trend_signs
from voten.voting.glass import is_glass
from voten.voting.monotone import unproved
from voten.voting.network import VotingNetwork
from voten.voting.statistics import histograms

HISTOGRAM_ROWS = 32_768


@dataclass(frozen=True)
class VotingRun(TableRun):
    network: VotingNetwork
    histograms: list[Histograms]  # one per node layer
    bands: Bands | None = None  # if a bag was trained
    summaries: Summaries | None = None  # if it was saved without its rows

    @classmethod
    def assemble(cls, splits: Mapping[str, Rows], metrics: dict[str, Any], **parts: Any) -> Self:
        network = parts["network"]
        rows = splits["train"].spread(HISTOGRAM_ROWS)
        counted = histograms(network, rows.values, rows.own_weights, parts["encoding"].rarest)
        run = super().assemble(splits, {"channels": network.channels} | metrics, histograms=counted, **parts)
        if constraints := run.proved_constraints():
            run.metrics["constraints"] = constraints
        return run

    def proved_constraints(self) -> dict[str, list[str]]:
        directions = self.encoding.directions
        if broken := list(unproved(self.network, directions)):
            raise VotenError(f"The network's tables break the constraint on {listed(broken)}.")
        ways = {"increasing": 1, "decreasing": -1} if directions else {}
        return {way: [name for name in directions if directions[name] == sign] for way, sign in ways.items()}

    @classmethod
    def read_model(cls, stored: StoredRun, encoding: Encoding) -> dict[str, Any]:
        described = stored.json("network.json")

        def unpacked(name: str, part: str) -> VotingNetwork:
            return stored.read(name, lambda content: unpack_network(from_bytes(content), described[part]))

        nodes = stored.read("histograms.safetensors", from_bytes)
        return {
            "network": unpacked("weights.safetensors", "layers"),
            "histograms": [Histograms(**nodes[f"nodes{n}"]) for n in range(len(nodes))],
            "bands": Bands(unpacked("bands.safetensors", "bands").layers[0]) if "bands" in described else None,
            "summaries": Summaries.read(stored),
        }

    def model_files(self) -> Files:
        arrays, layers = pack_network(self.network)
        described, files = {"layers": layers}, {}
        if self.bands:
            bands, described["bands"] = pack_network(VotingNetwork([self.bands.layer]))
            files["bands.safetensors"] = to_bytes(bands)
        if not self.config.dataset.public:
            files |= self._summaries.files()
        return files | {
            "network.json": json_file(described),
            "weights.safetensors": to_bytes(arrays),
            "histograms.safetensors": to_bytes({f"nodes{n}": vars(x) for n, x in enumerate(self.histograms)}),
        }

    @cached_property
    def _summaries(self) -> Summaries:
        background = self.background if self.glass else None
        return Summaries(background, self.effects(), self.importances, self.signs, self.profiles)

    @cached_property
    def background(self) -> Background:
        if self.summaries and self.summaries.background:
            return self.summaries.background
        rows = self.sample["train"]
        return measure_background(self.network, rows.values, rows.own_weights, self.encoding.rarest)

    def effects(self, also: Sequence[int] = (), progress: Progress = SILENT) -> Effects:
        """The features `also` are among them, however little they matter. For that, the run may need its rows."""
        saved = self.summaries and self.summaries.effects
        if saved and not (self.sample and self.lacks_effects(also)):
            return saved
        return network_effects(self, also, progress)

    def lacks_effects(self, features: Sequence[int]) -> bool:
        saved = [x.curve.node for x in self.summaries.effects.effects] if self.summaries else self.encoding.names
        return any(self.encoding.names[feature] not in saved for feature in features)

    @cached_property
    def importances(self) -> Array:
        return self.summaries.importances if self.summaries else importances(self)

    @cached_property
    def signs(self) -> list[Array]:
        categorical = [feature.kind == "categorical" for feature in self.encoding.features]
        return self.summaries.signs if self.summaries else trend_signs(self.network, self.sample["train"], categorical)

    @cached_property
    def profiles(self) -> list[Profile]:
        return self.summaries.profiles if self.summaries else profiles(self.encoding, self.sample["train"])

    @cached_property
    def in_double(self) -> VotingNetwork:
        return self.network.in_double()

    @cached_property
    def few_rows(self) -> FewRows:
        return FewRows(self.encoding)

    @property
    def glass(self) -> bool:
        """Whether it was trained to be read in full, and can be explained exactly."""
        return bool(self.metrics.get("glass")) and is_glass(self.network)

    @property
    def size(self) -> str:
        network = self.network
        widths = [len(network.features), *(len(layer.targets) for layer in network.layers)]
        nodes = f"Nodes by layer: {', '.join(map(str, widths))}"
        if network.direct_nodes:
            nodes = f"Features: {len(network.features):,}. Concepts: {len(network.concepts(1)):,}"
        return f"{nodes}. {network.channels:,} channels, {super().size}"


Run = VotingRun  # its name in pickles of format 1
