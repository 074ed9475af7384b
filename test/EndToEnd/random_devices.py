"""Random modules whose remote calls overlap with updates in place, loops and other calls."""

import random
import sys

import numpy as np

SIZE, DEVICES = 64, 4
# An op's text, and what it computes from its two operands.
OPS = [
    ("stablehlo.add {0}, {1} : !t", np.add),
    ("stablehlo.subtract {0}, {1} : !t", np.subtract),
    ("stablehlo.xor {0}, {1} : !t", np.bitwise_xor),
    ("stablehlo.reverse {0}, dims = [0] : !t", lambda a, b: a[::-1]),
    ("stablehlo.optimization_barrier {0} : !t", lambda a, b: a),
]
PAIR = "(!t, !t) -> (!t, !t)"


class Generator:
    """Each function takes two tensors and returns two, and calls only later devices or its own."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions, self.count = [], 0
        self.callees = {device: [] for device in range(DEVICES)}

    def name(self, prefix="%v"):
        self.count += 1
        return f"{prefix}{self.count}"

    def call(self, device, depth, a, b):
        target = self.random.randrange(device, DEVICES)
        known = [one for later in range(target, DEVICES) for one in self.callees[later]]
        if known and self.random.random() < 0.6:
            callee, compute = self.random.choice(known)
        else:
            callee, compute = self.function(self.name("f"), target, depth + 1)
        return f'ebb.remote_call @{callee} on "cpu:{target}" ({a}, {b}) : {PAIR}', compute

    def loop(self, device, depth, a, b):
        carries = [self.name(), self.name()]
        lines, results, body = self.block(device, depth + 1, carries)
        text = (
            f"scf.for {self.name()} = %zero to %two step %one "
            f"iter_args({carries[0]} = {a}, {carries[1]} = {b}) -> (!t, !t) {{\n"
            f"{lines}\nscf.yield {results} : !t, !t\n}}"
        )
        return text, lambda a, b: body(*body(a, b))

    def block(self, device, depth, arguments):
        values, lines, steps = list(arguments), [], []
        for _ in range(self.random.randint(3, 6) if depth else 16):
            picks = [self.random.randrange(max(0, len(values) - 6), len(values)) for _ in "ab"]
            operands, result = [values[pick] for pick in picks], self.name()
            kind = self.random.random()
            if depth < 2 and kind < 0.45:
                text, compute = (self.call if kind > 0.07 else self.loop)(device, depth, *operands)
                lines.append(f"{result}:2 = {text}")
                values += [f"{result}#0", f"{result}#1"]
                steps.append((compute, picks))
            else:
                text, compute = self.random.choice(OPS)
                lines.append(f"{result} = {text.format(*operands)}")
                values.append(result)
                steps.append((lambda a, b, compute=compute: [compute(a, b)], picks))
        returned = [len(values) - 1, self.random.randrange(len(values))]

        def run(*arrays):
            arrays = list(arrays)
            for compute, picks in steps:
                arrays += compute(*(arrays[pick] for pick in picks))
            return [arrays[index] for index in returned]

        return "\n".join(lines), ", ".join(values[index] for index in returned), run

    def function(self, name, device, depth):
        lines, results, run = self.block(device, depth, ["%a", "%b"])
        donated = " {tf.aliasing_output = 0 : i32}" * self.random.randint(0, 1)
        self.functions.append(
            f"func.func {'private ' * bool(depth)}@{name}(%a: !t{donated}, %b: !t) -> (!t, !t) {{\n"
            "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index\n"
            f"%two = arith.constant 2 : index\n{lines}\nreturn {results} : !t, !t\n}}"
        )
        self.callees[device].append((name, run))
        return name, run


def generate(seed):
    """Returns a module, and a NumPy function that computes the same."""
    generator = Generator(seed)
    _, run = generator.function("main", 0, 0)
    return "\n".join([f"!t = tensor<{SIZE}xi32>", *generator.functions, ""]), run


if __name__ == "__main__":
    print(generate(int(sys.argv[1]))[0])
