"""Opens a serialized `jax.export.Exported`, and closes it around another module."""

import dataclasses
import re
import struct
from typing import Any

import jax

from ebb._core.errors import Error

_UNREGISTERED = re.compile(r"unregistered type `(.*)`\. Use", re.DOTALL)


def load(name: str, data: bytes) -> Any:
    while True:
        try:
            function = jax.export.deserialize(bytearray(data))
            break
        except Exception as error:
            if not (found := _UNREGISTERED.search(str(error))):
                raise Error(
                    f"{name} looks like a jax.export.Exported, but is cut off, damaged or from a "
                    f"newer JAX ({type(error).__name__}: {error})"
                ) from None
            _register_opaque_node(found[1])
    # The function's name comes last, and FlatBuffers reads what is left of it without complaint.
    last = function.fun_name.encode()
    if struct.pack("<I", len(last)) + last + b"\0" not in data:
        raise Error(f"{name} is a jax.export.Exported that is cut off")
    return function


def replace_module(function: Any, artifact: bytes) -> bytes:
    """The gradients that were saved with the function stay as they are."""
    order, last = 0, function
    while last.has_vjp():
        order, last = order + 1, last.vjp()
    return bytes(dataclasses.replace(function, mlir_module_serialized=artifact).serialize(order))


def _register_opaque_node(name: str) -> None:
    """Lets a pytree node of the user's, such as an optimizer's state, pass through as bytes."""

    @dataclasses.dataclass
    class Node:
        data: bytes
        children: Any

    jax.tree_util.register_pytree_node(Node, lambda node: (node.children, node.data), Node)
    jax.export.register_pytree_node_serialization(
        Node, serialized_name=name, serialize_auxdata=bytes, deserialize_auxdata=bytes
    )
