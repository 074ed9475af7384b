"""The cards that `ebb-opt` estimates times for. Their files are compiled into it."""

import functools
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ebb._core import opt

_log = logging.getLogger("ebb")

_FOR_PLATFORM = {"cpu": "cpu", "tpu": "tpu-v5e"}


@dataclass(frozen=True)
class Card:
    """One that `ebb-opt` has, or the user's own with the `contents` of its file."""

    name: str
    contents: bytes | None = None

    @property
    def option(self) -> str:
        return f"card={self.name if self.contents is None else opt.CARD_FILE}"


def get_facts(name: str) -> dict[str, Any]:
    return opt.list_cards()[name]


def list_described() -> list[str]:
    """Returns the names of those that XLA:GPU can compile for without having them."""
    return [name for name, facts in opt.list_cards().items() if "compiles_as" in facts]


def parse_card(card: str | os.PathLike[str]) -> Card:
    name = os.fsdecode(card)
    if name.lower() in opt.list_cards():
        return Card(name.lower())
    if not name.lower().endswith(".json"):
        raise ValueError(
            f"a card is a .json file or one of {', '.join(opt.list_cards())}, not {name!r}"
        )
    contents = Path(name).expanduser().read_bytes()
    opt.check_card(contents, name)
    return Card(name, contents)


@functools.cache
def pick_card(kind: str, platform: str) -> Card:
    """`kind` and `platform` are as a device of JAX gives them."""
    for name, facts in opt.list_cards().items():
        if re.search(facts["device_kind"], kind):
            return Card(name)
    name = _FOR_PLATFORM.get(platform, "h100")
    _log.warning(
        "ebb has no rates for %s, so it weighs plans by those of %s; card= names another, or a "
        "file of your own. Memory is checked for the real device all the same.",
        kind,
        name,
    )
    return Card(name)
