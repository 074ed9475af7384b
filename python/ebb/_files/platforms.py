"""Takes one platform's program out of an `Exported` for several, and puts it back.

The first argument of such a module is the index of the platform. JAX passes a constant for it, so
XLA never compiles the branches of the others.
"""

from dataclasses import replace
from typing import Any

from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from ebb._core import opt
from ebb._files import signature
from ebb._files.formats import File, to_bytecode

_AS_DEVICES_SAY = {"cuda": "gpu", "rocm": "gpu"}


def find(file: File, platform: str) -> int | None:
    """Returns the index of the file's platform for devices of this one."""
    names = [_AS_DEVICES_SAY.get(name, name) for name in file.platforms]
    return names.index(platform) if platform in names else None


def specialize(file: File, index: int) -> File:
    text = file.module.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
    with file.module.context, ir.Location.unknown():
        module = ir.Module.parse(opt.inline(text))
        _bind_first_argument(ir.SymbolTable(module.operation)["main"], index)
        _fold_branches(module.operation)
    return replace(file, module=module, encode=lambda new: file.encode(_merge(file, index, new)))


def _bind_first_argument(main: Any, index: int) -> None:
    block = main.regions[0].blocks[0]
    with ir.InsertionPoint.at_block_begin(block):
        block.arguments[0].replace_all_uses_with(_make_constant(block.arguments[0].type, index))
    block.erase_argument(0)
    signature.set_attributes(main, "arg_attrs", signature.get_attributes(main, "arg_attrs")[1:])
    new_type = ir.FunctionType.get(main.type.inputs[1:], main.type.results)
    main.attributes["function_type"] = ir.TypeAttr.get(new_type)


def _fold_branches(op: Any) -> None:
    """Goes in order, since one branch gives the index of the next."""
    for region in op.regions:
        for block in region.blocks:
            for inner in list(block.operations):
                _fold_branches(inner.operation)
    source = op.operands[0].owner if op.name == "stablehlo.case" else None
    if source is None or isinstance(source, ir.Block):
        return
    if source.operation.name == "stablehlo.constant":
        index = ir.DenseIntElementsAttr(source.attributes["value"])[0]
        taken = op.regions[index if 0 <= index < len(op.regions) else len(op.regions) - 1]
        *body, end = taken.blocks[0].operations
        for inner in body:
            inner.move_before(op)
        for result, value in zip(op.results, end.operands, strict=True):
            result.replace_all_uses_with(value)
        op.erase()


def _merge(file: File, index: int, fitted: Any) -> Any:
    """Returns a module whose `main` calls `fitted` on that platform, and the old one elsewhere."""
    with file.module.context, ir.Location.unknown():
        module = ir.Module.parse(to_bytecode(file.module))
        symbols = ir.SymbolTable(module.operation)
        name = mlir.merge_mlir_modules(
            module, "fitted", ir.Module.parse(to_bytecode(fitted)), symbols
        )
        block = symbols["main"].regions[0].blocks[0]
        *body, end = block.operations
        platform, *arguments = block.arguments
        types = [value.type for value in end.operands]
        with ir.InsertionPoint(end):
            # Any index but 0 takes the last branch, even a negative one.
            offset = stablehlo.subtract(platform, _make_constant(platform.type, index))
            branch = ir.Operation.create("stablehlo.case", types, [offset], regions=2)
        with ir.InsertionPoint(branch.regions[1].blocks.append()):
            old_end = ir.Operation.create("stablehlo.return", [], list(end.operands))
        for op in body:
            op.move_before(old_end)
        with ir.InsertionPoint(branch.regions[0].blocks.append()):
            callee = {"callee": ir.FlatSymbolRefAttr.get(name)}
            call = ir.Operation.create("func.call", types, arguments, callee)
            ir.Operation.create("stablehlo.return", [], list(call.results))
        for position, result in enumerate(branch.results):
            end.operands[position] = result
    return module


def _make_constant(kind: Any, number: int) -> Any:
    value = ir.DenseElementsAttr.get_splat(kind, ir.IntegerAttr.get(kind.element_type, number))
    return ir.Operation.create("stablehlo.constant", [kind], [], {"value": value}).result
