"""Decision paths as a tree in the terminal."""

from typing import Any

from rich.text import Text
from rich.tree import Tree

THICKET = 60  # channels; beyond it, each node shows only its strongest
THICKET_BRANCHES = 3
SIGNS = {1: ("↗", "dark_orange"), -1: ("↘", "dodger_blue2"), 0: ("·", "none")}


def path_tree(name: str, channels: list[dict[str, Any]], notes: dict[str, str], *, local: bool) -> Tree:
    """A concept that several nodes keep is unfolded only where it first appears."""
    if not channels:
        return Tree(Text(f"{name}: no channel has any influence.", "bold"))
    top = channels[0]
    tree = Tree(
        Text.assemble((top["to"], "bold"), (f"  {notes.get(top['to'], '')}  ({len(channels)} channels)", "dim"))
    )
    most = THICKET_BRANCHES if len(channels) > THICKET else len(channels)
    unfolded = set()

    def unfold(branch: Tree, layer: int, target: str) -> None:
        incoming = [x for x in channels if (x["layer"], x["to"]) == (layer, target)]
        for channel in incoming[:most]:
            voter, (arrow, colour) = channel["from"], SIGNS[channel["sign"]]
            share = f"{channel['score']:+.0%}" if local else f"{channel['score']:.0%} {arrow}"
            note = "(see above)" if (layer, voter) in unfolded else notes.get(voter, "")
            twig = branch.add(Text.assemble((share, colour), f" {voter} ", "= " * (local and not layer), (note, "dim")))
            if layer and (layer, voter) not in unfolded:
                unfolded.add((layer, voter))
                unfold(twig, layer - 1, voter)
        if len(incoming) > most:
            branch.add(Text(f"and {len(incoming) - most} more", "dim"))

    unfold(tree, top["layer"], top["to"])
    return tree
