"""Turns the strings and custom calls that carry Shardy's shardings through HLO into its ops again.

jaxlib has a pass for the attributes, and none for the ops.
"""

from typing import Any

from jax.extend.mlir import ir, passmanager

_HIDDEN = "mhlo.frontend_attributes"
_BODY = "xla.sdy.manual_computation_body"
_PART = "stablehlo.get_tuple_element"


def restore(module: Any) -> None:
    if "xla.sdy.meshes" not in _get_hidden(module.operation):
        return
    _run(module, "xla-sdy-round-trip-import-shardy-attrs")
    ops: list[Any] = []

    def collect(op: Any) -> Any:
        if op.name in ("stablehlo.custom_call", "func.call"):
            ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(collect)
    constraints = [op for op in ops if _is_call(op, "Sharding") and "sdy.sharding" in op.attributes]
    regions = [op for op in ops if _is_call(op, _BODY)]
    for op in constraints:
        _restore_constraint(op)
    for op in regions:
        _restore_manual_computation(op)
    # XLA takes any call of a function with that name for a region in disguise.
    for op in module.body.operations:
        if (name := op.attributes["sym_name"].value).startswith(_BODY):
            plain = name.replace(_BODY, "ebb.shard_map_body")
            ir.SymbolTable.replace_all_symbol_uses(name, plain, module.operation)
            ir.SymbolTable.set_symbol_name(op, plain)
    _run(module, "sdy-lift-inlined-meshes")


def _run(module: Any, name: str) -> None:
    passmanager.PassManager.parse(f"builtin.module({name})").run(module.operation)


def _get_hidden(op: Any) -> dict[str, str]:
    if _HIDDEN not in op.attributes:
        return {}
    return {named.name: named.attr.value for named in op.attributes[_HIDDEN]}


def _is_call(op: Any, prefix: str) -> bool:
    keys = (key for key in ("call_target_name", "callee") if key in op.attributes)
    return any(op.attributes[key].value.startswith(prefix) for key in keys)


def _replace(old: Any, new: Any) -> None:
    for index, part in _get_parts(old):
        part.results[0].replace_all_uses_with(new.results[index])
        part.erase()
    for before, after in zip(old.results, new.results, strict=False):
        before.replace_all_uses_with(after)
    old.erase()


def _get_types(op: Any) -> list[Any]:
    """A custom call gives several results as one tuple."""
    if len(op.results) == 1 and isinstance(kind := op.results[0].type, ir.TupleType):
        return [kind.get_type(index) for index in range(kind.num_types)]
    return list(op.results.types)


def _get_parts(op: Any) -> list[tuple[int, Any]]:
    """Returns the ops that take that tuple apart, each with its index."""
    users = [use.owner.operation for result in op.results for use in result.uses]
    return [(user.attributes["index"].value, user) for user in users if user.name == _PART]


def _restore_constraint(op: Any) -> None:
    only = str(op.attributes["sdy.sharding"]).removeprefix("#sdy.sharding_per_value<[")[:-2]
    attributes = {"sharding": ir.Attribute.parse(f"#sdy.sharding{only}")}
    with ir.InsertionPoint(op), op.location:
        types, operands = list(op.results.types), list(op.operands)
        _replace(op, ir.Operation.create("sdy.sharding_constraint", types, operands, attributes))


def _restore_manual_computation(call: Any) -> None:
    """In HLO it is a call between `xla.sdy.GlobalToLocalShape` and `xla.sdy.LocalToGlobalShape`."""
    before = call.operands[0].owner.operation if len(call.operands) else None
    if before and before.name == _PART:
        before = before.operands[0].owner.operation
    after = next((use.owner.operation for value in call.results for use in value.uses), None)
    hidden = {key: text for op in (before, after) if op for key, text in _get_hidden(op).items()}
    defaults = {
        "in_shardings": "#sdy.sharding_per_value<[]>",
        "out_shardings": "#sdy.sharding_per_value<[]>",
        "manual_axes": "#sdy<manual_axes{}>",
    }
    attributes = {
        key: ir.Attribute.parse(hidden.get(f"xla.sdy.{key}", default))
        for key, default in defaults.items()
    }
    with ir.InsertionPoint(call), call.location:
        types = _get_types(after) if after else []
        operands = list(before.operands) if before else []
        region = ir.Operation.create(
            "sdy.manual_computation", types, operands, attributes, regions=1
        )
    block = region.regions[0].blocks.append(*(value.type for value in call.operands))
    with ir.InsertionPoint(block), call.location:
        callee = {"callee": call.attributes["callee"]}
        inner = ir.Operation.create(
            "func.call", list(call.results.types), list(block.arguments), callee
        )
        ir.Operation.create("sdy.return", [], list(inner.results))
    if after:
        _replace(after, region)
    call.erase()
    if before:
        for _, part in _get_parts(before):
            part.erase()
        before.erase()
