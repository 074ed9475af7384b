"""The attributes of a function's arguments and results, as lists of dictionaries."""

from typing import Any

from jax.extend.mlir import ir


def get_attributes(function: Any, key: str) -> list[dict[str, Any]]:
    """`key` is "arg_attrs" or "res_attrs"."""
    if key not in function.attributes:
        return [{} for _ in (function.type.inputs if key == "arg_attrs" else function.type.results)]
    return [{named.name: named.attr for named in one} for one in function.attributes[key]]


def set_attributes(function: Any, key: str, values: list[dict[str, Any]]) -> None:
    with function.context:
        function.attributes[key] = ir.ArrayAttr.get(list(map(ir.DictAttr.get, values)))
