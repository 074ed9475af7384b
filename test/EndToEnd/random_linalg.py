"""Random modules on linalg, tensor and scf: `python random_linalg.py SEED` prints one.

`step` is a forward and a backward sweep on i32, whose arithmetic is exact. `main` calls it and
prints a checksum of the result; the other prints are the effects.
"""

import random
import sys

ROWS, COLUMNS = 512, 16
DATA, WEIGHT = f"tensor<{ROWS}x{COLUMNS}xi32>", f"tensor<{COLUMNS}x{COLUMNS}xi32>"
ROW = f"tensor<1x{COLUMNS}xi32>"
SIGNATURE = f"({DATA}, {WEIGHT}) -> {DATA}"
CONSTANTS = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0 : i32
%shift = arith.constant 13 : i32
%odd = arith.constant 1103515245 : i32
"""
# Sums and products only carry bits upwards; this brings them down again.
STIR = """
%product = arith.muli %value, %odd : i32
%high = arith.shrui %product, %shift : i32
%stirred = arith.xori %product, %high : i32
"""
COORDINATES = """
%i = linalg.index 0 : index
%j = linalg.index 1 : index
%row = arith.index_cast %i : index to i32
%column = arith.index_cast %j : index to i32
%scaled = arith.muli %row, %odd : i32
%value = arith.addi %scaled, %column : i32
"""


class Generator:
    """With `straight`, writes one block of dense layers, as a plain network has."""

    def __init__(self, seed, straight):
        self.random = random.Random(seed)
        self.straight = straight
        self.count = 0
        self.lines = []
        self.functions = []
        self.callees = []

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def elementwise(self, inputs, body, type=DATA):
        """`body` computes %value from %in0, %in1 and so on."""
        maps = ", ".join(["affine_map<(i, j) -> (i, j)>"] * (len(inputs) + 1))
        ins = f"ins({', '.join(inputs)} : {', '.join([type] * len(inputs))})" if inputs else ""
        arguments = "".join(f"%in{i}: i32, " for i in range(len(inputs)))
        empty = self.op(f"tensor.empty() : {type}")
        return self.op(
            f"linalg.generic {{indexing_maps = [{maps}], "
            'iterator_types = ["parallel", "parallel"]}'
            f" {ins} outs({empty} : {type}) {{\n^bb0({arguments}%out: i32):\n"
            f"{body}{STIR}linalg.yield %stirred : i32\n}} -> {type}"
        )

    def mix(self, x, y):
        return self.elementwise([x, y], "%value = arith.subi %in0, %in1 : i32")

    def zeros(self, type):
        empty = self.op(f"tensor.empty() : {type}")
        return self.op(f"linalg.fill ins(%zero : i32) outs({empty} : {type}) -> {type}")

    def product(self, x, onto):
        return self.op(
            f"linalg.matmul ins({x}, %w : {DATA}, {WEIGHT}) outs({onto} : {DATA}) -> {DATA}"
        )

    def element(self, x):
        return self.op(f"tensor.extract {x}[%c1, %c2] : {DATA}")

    # Layers: each maps one value to another, and may read an earlier one.

    def dense(self, x, earlier, depth):
        return self.mix(self.product(x, self.zeros(DATA)), x)

    def accumulate(self, x, earlier, depth):
        return self.product(x, earlier)

    def update(self, x, earlier, depth):
        source, target = (
            f"[{self.random.randrange(ROWS)}, 0] [1, {COLUMNS}] [1, 1]" for _ in range(2)
        )
        row = self.op(f"tensor.extract_slice {earlier}{source} : {DATA} to {ROW}")
        return self.op(f"tensor.insert_slice {row} into {x}{target} : {ROW} into {DATA}")

    def view(self, x, earlier, depth):
        flat = f"tensor<{ROWS * COLUMNS}xi32>"
        x = self.op(f"tensor.collapse_shape {x} [[0, 1]] : {DATA} into {flat}")
        return self.op(
            f"tensor.expand_shape {x} [[0, 1]] output_shape [{ROWS}, {COLUMNS}]"
            f" : {flat} into {DATA}"
        )

    def show(self, x, earlier, depth):
        self.lines.append(f"vector.print {self.element(self.random.choice([x, earlier]))} : i32")
        return x

    def call(self, x, earlier, depth):
        if not self.callees or self.random.random() < 0.4:
            name = f"@f{self.name()[2:]}"
            self.function(f"private {name}", self.random.randint(1, 4), depth + 1)
            self.callees.append(name)
        return self.op(f"func.call {self.random.choice(self.callees)}({x}, %w) : {SIGNATURE}")

    def loop(self, x, earlier, depth):
        carried = self.name()
        result = self.op(
            f"scf.for {self.name()} = %c0 to %c2 step %c1 iter_args({carried} = {x}) -> {DATA} {{"
        )
        y = self.mix(self.sweep(carried, self.random.randint(1, 4), depth + 1), earlier)
        # One-Shot Bufferize wants a loop to yield the buffer that it was given.
        y = self.op(f"linalg.copy ins({y} : {DATA}) outs({carried} : {DATA}) -> {DATA}")
        self.lines.append(f"scf.yield {y} : {DATA}\n}}")
        return result

    def branch(self, x, earlier, depth):
        condition = self.op(f"arith.cmpi slt, {self.element(x)}, %zero : i32")
        result = self.op(f"scf.if {condition} -> {DATA} {{")
        for end in ("} else {", "}"):
            y = self.sweep(x, self.random.randint(0, 3), depth + 1)
            self.lines.append(f"scf.yield {y} : {DATA}\n{end}")
        return result

    def sweep(self, x, count, depth):
        layers = [self.dense] * 5
        if not self.straight:
            layers += [self.accumulate, self.update, self.view, self.show, self.show]
            layers += [self.call, self.loop, self.branch] * (depth < 2)
        saved = []
        for _ in range(count):
            saved.append(x)
            x = self.random.choice(layers)(x, self.random.choice(saved), depth)
        for value in reversed(saved):
            x = self.mix(x, value)
        return x

    def function(self, header, count, depth):
        outer, self.lines = self.lines, []
        y = self.sweep("%x", count, depth)
        self.functions.append(
            f"func.func {header}(%x: {DATA}, %w: {WEIGHT}) -> {DATA} {{{CONSTANTS}"
            + "\n".join(self.lines)
            + f"\nreturn {y} : {DATA}\n}}\n"
        )
        self.lines = outer

    def module(self):
        self.function("@step", 24 if self.straight else self.random.randint(8, 14), 0)
        x, w = (self.elementwise([], COORDINATES, type) for type in (DATA, WEIGHT))
        y = self.op(f"func.call @step({x}, {w}) : {SIGNATURE}")
        total = self.op(
            f"linalg.reduce {{arith.addi}} ins({y} : {DATA}) "
            f"outs({self.zeros('tensor<i32>')} : tensor<i32>) dimensions = [0, 1]"
        )
        self.lines.append(
            f"vector.print {self.op(f'tensor.extract {total}[] : tensor<i32>')} : i32"
        )
        main = f"func.func @main() {{{CONSTANTS}" + "\n".join(self.lines) + "\nreturn\n}\n"
        return "".join(self.functions) + main


def generate(seed, straight=False):
    return Generator(seed, straight).module()


if __name__ == "__main__":
    print(generate(int(sys.argv[1])))
