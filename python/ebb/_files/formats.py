"""Reads a module from each format that people save one in, and writes it back in the same."""

import io
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jax.extend import mlir as converters
from jax.extend.mlir import ir
from jax.interpreters import mlir

from ebb._core import opt
from ebb._core.errors import Error
from ebb._files import exported, hlo, shardy

_MAGIC = b"ML\xefR"
# The name of the producer follows the magic number and the version of the bytecode.
_ARTIFACT = re.compile(re.escape(_MAGIC) + rb".StableHLO_v([\d.]+)\0", re.DOTALL)
_FORMATS = (
    "StableHLO text or bytecode, a portable artifact, a serialized jax.export.Exported, or HLO text"
)


@dataclass(frozen=True)
class File:
    name: str
    module: Any
    # Gives the bytes of another module with the same signature, in the format of this file.
    encode: Callable[[Any], bytes]
    # Those that an `Exported` can be called on.
    platforms: tuple[str, ...] = ()
    # Whether the file leaves out the values of large constants.
    is_abridged: bool = False


def read(path: str) -> File:
    """`-` is standard input. The contents tell the format, whatever the name."""
    name = "<stdin>" if path == "-" else path
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read {name!r}: {error.strerror}") from None
    with mlir.make_ir_context(), ir.Location.unknown():
        file = _decode(name, data)
        try:
            shardy.restore(file.module)
        except ir.MLIRError as error:
            raise Error(f"cannot read the shardings of {name}: {str(error)[:300]}") from None
        # JAX compiles no module without a name.
        if "sym_name" not in file.module.operation.attributes:
            file.module.operation.attributes["sym_name"] = ir.StringAttr.get("module")
    return file


def to_text(module: Any, has_locations: bool = True) -> bytes:
    return module.operation.get_asm(enable_debug_info=has_locations).encode()


def to_bytecode(module: Any) -> bytes:
    buffer = io.BytesIO()
    module.operation.write_bytecode(buffer)
    return buffer.getvalue()


def _decode(name: str, data: bytes) -> File:
    if _ARTIFACT.match(data):
        return _read_artifact(name, data)
    if data.startswith(_MAGIC):
        return File(name, _parse(name, "MLIR bytecode", ir.Module.parse, data), to_bytecode)
    # An `Exported` has no mark of its own, but it holds an artifact.
    if _ARTIFACT.search(data):
        return _read_exported(name, data)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise Error(f"{name} is cut off, or is none of these: {_FORMATS}")
    text = re.sub(r"\r\n?", "\n", text)
    if hlo.is_hlo(text):
        return File(name, hlo.read(name, text), hlo.write, is_abridged=hlo.is_abridged(text))
    return _read_text(name, text)


def _parse(name: str, kind: str, parse: Callable[[bytes], Any], data: bytes) -> Any:
    try:
        return parse(data)
    except (ir.MLIRError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:300]
        raise Error(
            f"{name} is {kind} that is cut off, damaged or from a newer JAX: {reason}"
        ) from None


def _read_text(name: str, text: str) -> File:
    # `ebb-opt` explains a mistake better, but jaxlib may be newer and know more syntax.
    complaint = None
    try:
        opt.run_opt(text)
    except Error as error:
        complaint = str(error).partition("\n")[2].replace("step.mlir", name)
        # That would overflow the stack of jaxlib's parser.
        if "nests more than" in complaint or "the input is empty" in complaint:
            raise Error(f"cannot read {name}:\n{complaint}") from None
    try:
        parsed = ir.Module.parse(text)
    except ir.MLIRError as error:
        raise Error(f"cannot read {name} as {_FORMATS}:\n{complaint or error}") from None
    has_locations = "loc(" in text
    if not has_locations:
        # Each op then has its line of the text, in a file that the parser calls "-".
        named = f"loc({ir.StringAttr.get(name)}:".encode()
        parsed = ir.Module.parse(to_text(parsed).replace(b'loc("-":', named))
    if "dense_resource<__elided__>" in text:
        raise Error(f"{name} leaves out the values of large constants, so XLA cannot compile it")
    return File(name, parsed, lambda module: to_text(module, has_locations))


def _read_artifact(name: str, data: bytes) -> File:
    module = _parse(name, "a portable artifact", converters.deserialize_portable_artifact, data)
    found = _ARTIFACT.match(data)
    assert found
    # Whoever could read the old file can read the new one.
    version = found[1].decode()

    def encode(fitted: Any) -> bytes:
        portable = ir.Module.parse(to_bytecode(fitted), fitted.context)
        portable.operation.walk(_drop_marks)
        try:
            return converters.serialize_portable_artifact(portable, version, True)
        except (ir.MLIRError, RuntimeError, ValueError) as error:
            raise Error(
                f"cannot write the fitted module for StableHLO {version}, as {name} is; give the "
                f"output a name that ends in .mlir to get text ({error})"
            ) from None

    return File(name, module, encode)


def _drop_marks(op: Any) -> Any:
    """ebb's marks on ops are no part of StableHLO, whose versions have no form for them."""
    for mark in [key for key in op.attributes if key.startswith("ebb.")]:
        del op.attributes[mark]
    return ir.WalkResult.ADVANCE


def _read_exported(name: str, data: bytes) -> File:
    function = exported.load(name, data)
    inner = _read_artifact(name, bytes(function.mlir_module_serialized))
    return File(
        name,
        inner.module,
        lambda module: exported.replace_module(function, inner.encode(module)),
        tuple(function.platforms),
    )
