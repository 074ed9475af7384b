"""Runs the random modules in NumPy, on IR parsed by jaxlib. It shares nothing with ebb."""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context

BINARY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "xor": np.bitwise_xor,
    "shift_right_logical": np.right_shift,
}
TOKEN = np.zeros(0)


@dataclass
class Outcome:
    """All that can be seen of one run. A call is its target and a checksum of its operands."""

    results: list = field(default_factory=list)
    effects: list = field(default_factory=list)
    opaque_calls: Counter = field(default_factory=Counter)


def checksum(arrays):
    return zlib.crc32(b"".join(np.asarray(array).tobytes() for array in arrays))


def noise(type, *seed):
    if not isinstance(type, ir.RankedTensorType):
        return TOKEN
    random = np.random.default_rng(zlib.crc32(repr(seed).encode()))
    return random.integers(0, 2**32, type.shape, np.uint32)


def window(operand, sizes, starts):
    starts = np.clip(starts, 0, np.subtract(operand.shape, sizes))
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


def functions_of(module):
    ops = (op.operation for op in module.body.operations)
    return {op.attributes["sym_name"].value: op for op in ops if op.name == "func.func"}


class Interpreter:
    def __init__(self, module):
        self.functions = functions_of(module)
        self.outcome = Outcome()

    def region(self, region, arguments, outer):
        (block,) = region.blocks
        values = outer | dict(zip(block.arguments, arguments, strict=True))
        *ops, terminator = (op.operation for op in block.operations)
        for op in ops:
            results = self.step(op, [values[operand] for operand in op.operands], values)
            values.update(zip(op.results, results, strict=True))
        return [values[operand] for operand in terminator.operands]

    def step(self, op, operands, values):
        attributes = op.attributes
        match op.name.removeprefix("stablehlo."):
            case "func.call":
                return self.region(
                    self.functions[attributes["callee"].value].regions[0], operands, {}
                )
            case "while":
                while self.region(op.regions[0], operands, values)[0]:
                    operands = self.region(op.regions[1], operands, values)
                return operands
            case "case":
                index = (
                    int(operands[0]) if 0 <= operands[0] < len(op.regions) else len(op.regions) - 1
                )
                return self.region(op.regions[index], [], values)
            case "if":
                return self.region(op.regions[0 if operands[0] else 1], [], values)
            case "optimization_barrier":
                return operands
            case "rng":
                return self.effect(op, "rng", operands)
            case "custom_call":
                target = attributes["call_target_name"].value
                if "has_side_effect" in attributes and attributes["has_side_effect"].value:
                    return self.effect(op, target, operands)
                call = target, checksum(operands)
                self.outcome.opaque_calls[call] += 1
                return [noise(result.type, call) for result in op.results]
            case name:
                return [self.pure(name, op, operands)]

    def effect(self, op, target, operands):
        """The results depend on how many effects came before."""
        effects = self.outcome.effects
        effects.append((target, checksum(operands)))
        return [noise(result.type, effects[-1], len(effects)) for result in op.results]

    def pure(self, name, op, operands):
        """Knows each op only in the forms that the generator writes."""
        attributes, type = op.attributes, op.results[0].type
        if name in BINARY:
            return BINARY[name](*operands)
        match name:
            case "after_all":
                return TOKEN
            case "constant":
                return np.broadcast_to(np.array(attributes["value"]), type.shape)
            case "compare":
                return np.less(*operands)
            case "broadcast_in_dim":
                return np.broadcast_to(operands[0], type.shape)
            case "reshape":
                return operands[0].reshape(type.shape)
            case "transpose":
                return operands[0].transpose(list(attributes["permutation"]))
            case "dot_general":
                left, right = operands
                by_rows = "lhs_contracting_dimensions = [0]" in str(
                    attributes["dot_dimension_numbers"]
                )
                return (left.T if by_rows else left) @ right
            case "reduce":
                return np.add(operands[0].sum(dtype=np.uint32), operands[1])
            case "dynamic_slice":
                return operands[0][window(operands[0], type.shape, operands[1:])]
            case "dynamic_update_slice":
                result, update = operands[0].copy(), operands[1]
                result[window(result, update.shape, operands[2:])] = update
                return result
            case "scatter":
                result = operands[0].copy()
                np.add.at(result, operands[1][:, 0], operands[2])
                return result
            case "tuple":
                return tuple(operands)
            case "get_tuple_element":
                return operands[0][attributes["index"].value]
        raise NotImplementedError(op.name)


def arguments_for(main, selector):
    *data, _ = main.regions[0].blocks[0].arguments
    return [noise(value.type, i) for i, value in enumerate(data)] + [np.int32(selector)]


def run(module, selector):
    interpreter = Interpreter(module)
    main = interpreter.functions["main"]
    interpreter.outcome.results = interpreter.region(
        main.regions[0], arguments_for(main, selector), {}
    )
    return interpreter.outcome


def observe(text):
    """The signature of `main`, and the outcome for each way through the branches."""
    with make_ir_context():
        module = ir.Module.parse(text)
        attributes = functions_of(module)["main"].attributes
        signature = {
            name: str(attributes[name]) for name in attributes if not name.startswith("ebb.")
        }
        return signature, [run(module, selector) for selector in range(3)]


def differences(expected, actual):
    """Names the rules that the second observation breaks."""
    broken = set() if expected[0] == actual[0] else {"signature"}
    for before, after in zip(expected[1], actual[1], strict=True):
        if not all(map(np.array_equal, before.results, after.results)):
            broken.add("results")
        if before.effects != after.effects:
            broken.add("effects")
        # A call without effects may go if nothing reads it, but may not run more often.
        if after.opaque_calls - before.opaque_calls:
            broken.add("opaque calls")
    return broken
