"""Finds and replaces the nodes of one kind in a pytree."""

import sys
from collections.abc import Callable
from typing import Any

import jax

Tree = Any


def get_classes(module: str, *names: str) -> tuple[type, ...]:
    """Empty unless `module` is imported, as it is for any user who has objects of these classes."""
    found = sys.modules.get(module)
    return tuple(getattr(found, name) for name in names if hasattr(found, name)) if found else ()


def find(tree: Tree, kind: Any, opaque: Any = ()) -> list[Any]:
    """Looks neither into what it finds, nor into nodes of the kind `opaque`."""
    if kind == ():
        return []
    stops = kind, opaque
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, stops))
    return [node for node in nodes if isinstance(node, kind)]


def replace(function: Callable[[Any], Any], tree: Tree, kind: Any, opaque: Any = ()) -> Tree:
    """Applies `function` to what `find` gives, in the same order."""

    def apply(node: Any) -> Any:
        return function(node) if isinstance(node, kind) else node

    stops = kind, opaque
    return jax.tree.map(apply, tree, is_leaf=lambda node: isinstance(node, stops))
