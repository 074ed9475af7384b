"""The shardings that XLA would give the values of a step, from Shardy's own propagation.

Where two shardings compete, the outcome depends on the order of the ops, which a fit changes. So
the fitted module states what Shardy finds for the results of the module as written.
"""

from typing import Any

from ebb import _internals
from ebb._core.errors import Error

_NAME = "sdy.sharding"


def _find_entry(module: Any) -> Any:
    ir, _ = _internals.import_mlir()
    return ir.SymbolTable(module.operation)["main"]


def _get_result_attributes(entry: Any) -> list[dict[str, Any]]:
    if "res_attrs" not in entry.attributes:
        return [{} for _ in entry.attributes["function_type"].value.results]
    return [{named.name: named.attr for named in one} for one in entry.attributes["res_attrs"]]


def get_memory_kinds(module: Any) -> list[str | None]:
    """Returns the kind of memory that each argument states."""
    entry, name = _find_entry(module), "mhlo.memory_kind"
    if "arg_attrs" not in entry.attributes:
        return [None] * len(entry.attributes["function_type"].value.inputs)
    return [one[name].value if name in one else None for one in entry.attributes["arg_attrs"]]


def _find_mesh(module: Any) -> str | None:
    """Returns the name of a mesh with axes, as an attribute refers to it."""
    for op in module.regions[0].blocks[0].operations:
        if op.operation.name == "sdy.mesh" and '"=' in str(op.attributes["mesh"]):
            return f"@{op.attributes['sym_name']}"
    return None


def propagate(module: Any) -> Any:
    """Returns a copy of the module's op with a sharding on each value, or None without a mesh."""
    if not _find_mesh(module.operation):
        return None
    ir, passmanager = _internals.import_mlir()
    copy = module.operation.clone().operation
    with module.context:
        try:
            passmanager.PassManager.parse("builtin.module(sdy-propagation-pipeline)").run(copy)
        except (ValueError, ir.MLIRError) as error:
            raise Error(f"Shardy cannot find the shardings of the step: {error}") from error
    return copy


def find_result_shardings(module: Any, propagated: Any) -> list[Any]:
    """Returns an attribute for each result, or None for a token."""
    ir, _ = _internals.import_mlir()
    mesh = _find_mesh(module.operation)

    def replicate(kind: Any) -> Any:
        if not hasattr(kind, "rank"):
            return None
        return ir.Attribute.parse(f"#sdy.sharding<{mesh}, [{', '.join(['{}'] * kind.rank)}]>")

    with module.context:
        entry = _find_entry(propagated)
        kinds = entry.attributes["function_type"].value.results
        return [
            attributes[_NAME] if _NAME in attributes else replicate(kind)
            for attributes, kind in zip(_get_result_attributes(entry), kinds, strict=True)
        ]


def set_result_shardings(module: Any, shardings: list[Any]) -> None:
    if not shardings:
        return
    ir, _ = _internals.import_mlir()
    entry = _find_entry(module)
    with module.context:
        entry.attributes["res_attrs"] = ir.ArrayAttr.get(
            [
                ir.DictAttr.get(attributes | ({} if sharding is None else {_NAME: sharding}))
                for attributes, sharding in zip(
                    _get_result_attributes(entry), shardings, strict=True
                )
            ]
        )
