"""Converts between HLO text and StableHLO, and restores what jaxlib's converter leaves out."""

import math
import re
from typing import Any

from jax.extend import mlir as converters
from jax.extend.mlir import ir

from ebb import _internals
from ebb._core.errors import Error
from ebb._files import signature

_START = re.compile(r"(?:\s|//[^\n]*\n)*+HloModule\b")
# As in `input_output_alias={ {1}: (0, {}, may-alias) }`: a result, an argument and a part of that.
_ALIAS = re.compile(r"\{(\d*)\}: \((\d+), \{(\d*)\}, \w+-alias\)")
# As in `buffer_donor={ (0, {}) }`.
_DONOR = re.compile(r"\((\d+), \{(\d*)\}\)")
# As in `f32[8,8]{1,0:S(5)}`, where 5 is the memory of the host.
_SHAPE = re.compile(r"\w+\[[^\]]*\](?:\{[^}]*\})?")


def is_hlo(text: str) -> bool:
    return bool(_START.match(text))


def is_abridged(text: str) -> bool:
    """XLA's parser makes up values for such a constant."""
    return "constant({...})" in text


@_internals._needed_to("convert HLO")
def _import_xla() -> tuple[Any, Any]:
    from jaxlib import _hlo, _jax

    return _hlo, _jax.mlir.mlir_module_to_xla_computation


def read(name: str, text: str) -> Any:
    xla, _ = _import_xla()
    # Otherwise XLA would take the last computation that is there for the program.
    if not re.search(r"^\s*ENTRY\b", text, re.MULTILINE):
        raise Error(f"{name} is HLO without an ENTRY computation; is it cut off?")
    if re.search(r"\bis_scheduled=true|\bfusion\(", text):
        raise Error(
            f"{name} is HLO that XLA has optimized already. Give it as it was before: "
            'lowered.as_text("hlo"), or the *before_optimizations.txt of a dump'
        )
    try:
        parsed = xla.hlo_module_from_text(text)
        bytecode = converters.hlo_to_stablehlo(parsed.as_serialized_hlo_module_proto())
    except (RuntimeError, ValueError) as error:
        reason = "\n".join(line[:200] for line in str(error).splitlines()[:6])
        raise Error(f"cannot read {name} as HLO; is it cut off?\n{reason}") from None
    module = ir.Module.parse(bytecode)
    header = parsed.to_string().partition("\n")[0]
    _restore_signature(module, header)
    _restore_device_counts(module, header, text)
    return module


def write(module: Any) -> bytes:
    xla, convert = _import_xla()
    text = module.operation.get_asm(enable_debug_info=True)
    options = xla.HloPrintOptions()
    options.print_large_constants = True
    return convert(text.encode()).get_hlo_module().to_string(options).encode()


def _restore_signature(module: Any, header: str) -> None:
    """States donation and host memory as JAX does, on the arguments and results of `main`."""
    main = ir.SymbolTable(module.operation)["main"]
    arguments = signature.get_attributes(main, "arg_attrs")
    results = signature.get_attributes(main, "res_attrs")
    # If all arguments came in one tuple, the converter has unpacked it.
    for result, number, part in _ALIAS.findall(header):
        index = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), int(result or 0))
        arguments[int(part or number)]["tf.aliasing_output"] = index
    for number, part in _DONOR.findall(header):
        arguments[int(part or number)]["jax.buffer_donor"] = ir.BoolAttr.get(True)
    shapes = _SHAPE.findall(header.partition("entry_computation_layout=")[2])
    for shape, attributes in zip(shapes, arguments + results, strict=False):
        if "S(5)" in shape:
            attributes["mhlo.memory_kind"] = ir.StringAttr.get("pinned_host")
    signature.set_attributes(main, "arg_attrs", arguments)
    signature.set_attributes(main, "res_attrs", results)
    if "mhlo.input_output_alias" in module.operation.attributes:
        del module.operation.attributes["mhlo.input_output_alias"]


def _restore_device_counts(module: Any, header: str, text: str) -> None:
    """JAX's text has no count of partitions, but its meshes and shardings tell it."""
    tiles = re.findall(r"sharding=\{+devices=\[([\d,]+)\]", text)
    tiles += re.findall(r"#sdy\.mesh<\[(.*?)\]", header)
    tiles += re.findall(r"\bnum_partitions=(\d+)", header)
    sizes = [re.findall(r"(?:^|[,=])(\d+)(?=,|$)", tile) for tile in tiles]
    replicas = re.search(r"\breplica_count=(\d+)", header)
    for key, count in (
        ("mhlo.num_partitions", max((math.prod(map(int, size)) for size in sizes), default=1)),
        ("mhlo.num_replicas", int(replicas[1]) if replicas else 1),
    ):
        module.operation.attributes[key] = ir.IntegerAttr.get(
            ir.IntegerType.get_signless(32), count
        )
