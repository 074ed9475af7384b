"""The arrays that a step is given, by their paths, with what one device holds of each."""

import inspect
import math
import re
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import jax

from ebb import _internals, _nnx
from ebb._program import Program
from ebb._trees import find


@dataclass(frozen=True)
class Argument:
    path: str
    # What the module calls it.
    name: str
    bytes: int
    # The argument of the function that it is in, and the position or the keyword of that.
    root: str
    key: int | str | None = None
    is_donated: bool = False
    # Whether every device holds all of it, though they could each hold a part.
    is_replicated: bool = False


def _find_root(program: Program, name: str, keyword: str | None) -> tuple[str, int | str | None]:
    found = re.match(r"(\w+)(?:\[(\d+)\])?", name)
    if keyword is not None:
        return keyword, keyword
    if not found:
        return "(no name)", None
    if found[1] in program.parameters:
        return found[1], program.parameters.index(found[1])
    # It is one of `*args`.
    return found[0], len(program.parameters) + int(found[2]) if found[2] else None


def _restore_nnx_paths(program: Program, names: list[str]) -> list[str]:
    """An object of NNX is passed as a list of values, and only its graph knows their paths."""
    paths = list(names)
    splits = find(program.traced.in_tree.unflatten(range(len(names))), _nnx._Split)
    if not splits:
        return paths
    nnx = sys.modules["flax.nnx"]
    with nnx.merge_context() as context:
        objects = [split.merge(context) for split in splits]
    for (_, keys), value in _nnx._list_values(objects):
        steps = "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in keys)
        for index in jax.tree.leaves(value):
            paths[index] = steps.join(re.split(r"\.groups\[\d+\]\[\d+\]", names[index]))
    return paths


def _restore_keras_paths(program: Program, paths: list[str]) -> list[str]:
    """Keras gives `train_step` four lists of values, and only the model knows their variables."""
    keras = sys.modules.get("keras")
    if not keras or program.name != "train_step" or program.function is None:
        return paths
    model = getattr(inspect.unwrap(program.function, stop=inspect.ismethod), "__self__", None)
    if not isinstance(model, keras.Model):
        return paths
    groups = {
        "trainable": model.trainable_variables,
        "non_trainable": model.non_trainable_variables,
        "optimizer": getattr(getattr(model, "optimizer", None), "variables", []),
        "metrics": model.metrics_variables,
    }
    named = {
        f"state[{i}][{j}]": f"state.{group}[{variable.path!r}]"
        for i, (group, variables) in enumerate(groups.items())
        for j, variable in enumerate(variables)
    }
    # Two variables may have one path.
    counts = Counter(named.values())
    return [named[path] if counts[named.get(path, "")] == 1 else path for path in paths]


def list_arguments(program: Program, executable: Any) -> list[Argument]:
    """Leaves out those that are not used, or are on the host."""
    infos = jax.tree.leaves(program.lowered.args_info)
    if executable:
        shardings = executable.in_tree.flatten_up_to(executable.input_shardings)
        shapes = [
            s.shard_shape(i.shape) if s else None for s, i in zip(shardings, infos, strict=True)
        ]
    else:
        # XLA has refused the module, so they count whole.
        shapes = [info.shape for info in infos]
    names = list(program.traced.jaxpr.debug_info.safe_arg_names(len(infos)))
    paths = _restore_keras_paths(program, _restore_nnx_paths(program, names))
    count = len(program.devices.all)

    _, kwargs = program.traced.in_tree.unflatten(range(len(infos)))
    keywords = {index: key for key, tree in kwargs.items() for index in jax.tree.leaves(tree)}

    arguments = []
    columns = range(len(infos)), infos, shapes, program.host_arguments
    for index, info, shape, is_on_host in zip(*columns, strict=True):
        if shape is None or is_on_host:
            continue
        divides = count > 1 and any(extent % count == 0 for extent in shape)
        is_replicated = bool(executable) and divides and tuple(shape) == tuple(info.shape)
        size = math.prod(shape) * info.dtype.itemsize
        root, key = _find_root(program, names[index], keywords.get(index))
        path = paths[index] or root
        arguments.append(Argument(path, names[index], size, root, key, info.donated, is_replicated))
    if executable and (captured := _internals.count_captured_bytes(executable)):
        arguments.append(Argument("(captured arrays)", "", captured, "(captured arrays)"))
    return arguments
