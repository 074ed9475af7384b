"""Random StableHLO modules: `python random_stablehlo.py SEED` prints one.

Each function is a forward sweep that saves values, then a backward sweep that reads them in
reverse, so that recomputing pays. All data is ui32, whose arithmetic is exact and wraps around.
"""

import random
import sys
from dataclasses import dataclass, replace

ROWS, COLUMNS, WEIGHTS = 256, 16, 3


def tensor(*shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}ui32>"


DATA, WEIGHT, ROW, SCALAR = (
    tensor(ROWS, COLUMNS),
    tensor(COLUMNS, COLUMNS),
    tensor(1, COLUMNS),
    tensor(),
)
INDEX, BOOL, TOKEN = "tensor<i32>", "tensor<i1>", "!stablehlo.token"


@dataclass(frozen=True)
class Value:
    name: str
    type: str


@dataclass
class Scope:
    """A block under construction, and what its ops may read."""

    lines: list
    data: list
    weights: list
    selector: Value
    token: Value | None
    depth: int


@dataclass
class Callee:
    name: str
    has_token: bool
    depth: int


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def typed(values):
    return ", ".join(f"{value.name}: {value.type}" for value in values)


def present(*values):
    return [value for value in values if value]


class Generator:
    """With `runnable`, leaves out the effects and custom calls, which XLA could not run."""

    def __init__(self, seed, runnable):
        self.random = random.Random(seed)
        self.runnable = runnable
        self.count = 0
        self.functions = []
        self.callees = []

    def unique(self):
        self.count += 1
        return self.count

    def value(self, type):
        return Value(f"%v{self.unique()}", type)

    def chance(self, probability):
        return self.random.random() < probability

    def emit(self, scope, name, operands, result_types, attributes="", regions=()):
        results = [self.value(type) for type in result_types]
        dialect = "" if "." in name else "stablehlo."
        scope.lines.append(
            (f"{names(results)} = " if results else "")
            + f'"{dialect}{name}"({names(operands)})'
            + (f" <{{{attributes}}}>" if attributes else "")
            + (f" ({', '.join(regions)})" if regions else "")
            + f" : ({types(operands)}) -> ({types(results)})"
        )
        return results

    def op(self, scope, name, operands, type=None, attributes="", regions=()):
        return self.emit(scope, name, operands, [type or operands[0].type], attributes, regions)[0]

    def constant(self, scope, value, type):
        return self.op(scope, "constant", [], type, f"value = dense<{value}> : {type}")

    def broadcast(self, scope, scalar):
        return self.op(
            scope, "broadcast_in_dim", [scalar], DATA, "broadcast_dimensions = array<i64>"
        )

    def less(self, scope, index, limit):
        direction = "comparison_direction = #stablehlo<comparison_direction LT>"
        return self.op(
            scope, "compare", [index, self.constant(scope, limit, INDEX)], BOOL, direction
        )

    def region(self, scope, arguments, build):
        """`build` takes the inner scope and returns what the region yields."""
        inner = replace(scope, lines=[], data=list(scope.data), depth=scope.depth + 1)
        self.emit(inner, "return", build(inner), [])
        label = f"^bb0({typed(arguments)}):\n" if arguments else ""
        return "{\n" + label + "\n".join(inner.lines) + "\n}"

    def adder(self, scope):
        pair = [self.value(SCALAR), self.value(SCALAR)]
        return self.region(scope, pair, lambda inner: [self.op(inner, "add", pair)])

    def product(self, scope, left, right, sides, type):
        numbers = "lhs_contracting_dimensions = [{}], rhs_contracting_dimensions = [{}]".format(
            *sides
        )
        return self.op(
            scope,
            "dot_general",
            [left, right],
            type,
            f"dot_dimension_numbers = #stablehlo.dot<{numbers}>",
        )

    def stir(self, scope, x):
        """Sums and products only carry bits upwards; this brings them down again."""
        shift = self.broadcast(scope, self.constant(scope, self.random.randint(5, 17), SCALAR))
        return self.op(scope, "xor", [x, self.op(scope, "shift_right_logical", [x, shift])])

    def total(self, scope, x):
        operands = [x, self.constant(scope, 0, SCALAR)]
        return self.op(
            scope, "reduce", operands, SCALAR, "dimensions = array<i64: 0, 1>", [self.adder(scope)]
        )

    def row(self, scope, x, index):
        operands = [x, index, self.constant(scope, 0, INDEX)]
        return self.op(
            scope, "dynamic_slice", operands, ROW, f"slice_sizes = array<i64: 1, {COLUMNS}>"
        )

    def put_row(self, scope, x, row, index):
        return self.op(
            scope, "dynamic_update_slice", [x, row, index, self.constant(scope, 0, INDEX)]
        )

    def earlier(self, scope):
        return self.random.choice(scope.data)

    # Layers: each maps one DATA value to another.

    def dense(self, scope, x):
        return self.stir(
            scope, self.product(scope, x, self.random.choice(scope.weights), (1, 0), DATA)
        )

    def skip(self, scope, x):
        return self.op(scope, "add", [self.dense(scope, x), self.earlier(scope)])

    def aside(self, scope, x):
        """Computes long before its use what could wait, so that reordering pays."""
        scope.data.append(self.layer(scope, self.dense(scope, x)))
        return x

    def view(self, scope, x):
        x = self.op(scope, "reshape", [x], tensor(COLUMNS, ROWS))
        if self.chance(0.5):
            return self.op(scope, "transpose", [x], DATA, "permutation = array<i64: 1, 0>")
        return self.op(scope, "reshape", [x], DATA)

    def update(self, scope, x):
        index = self.constant(scope, self.random.randrange(ROWS), INDEX)
        return self.put_row(scope, x, self.row(scope, self.earlier(scope), scope.selector), index)

    def scatter(self, scope, x):
        where = self.constant(scope, self.random.randrange(ROWS), "tensor<1x1xi32>")
        numbers = (
            "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], "
            "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"
        )
        row = self.row(scope, self.earlier(scope), scope.selector)
        return self.op(scope, "scatter", [x, where, row], DATA, numbers, [self.adder(scope)])

    def pack(self, scope, x):
        pair = self.op(scope, "tuple", [self.earlier(scope), x], f"tuple<{DATA}, {DATA}>")
        scope.data.append(self.op(scope, "get_tuple_element", [pair], DATA, "index = 0 : i32"))
        return self.op(scope, "get_tuple_element", [pair], DATA, "index = 1 : i32")

    def barrier(self, scope, x):
        other, x = self.emit(scope, "optimization_barrier", [self.earlier(scope), x], [DATA] * 2)
        scope.data.append(other)
        return x

    def opaque(self, scope, x):
        """A custom call without effects, which may move but must not be repeated."""
        attributes = f'call_target_name = "opaque{self.unique()}"'
        if self.chance(0.7):
            attributes += (
                ", output_operand_aliases = [#stablehlo.output_operand_alias<"
                "output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]"
            )
        return self.op(scope, "custom_call", [x, self.earlier(scope)], DATA, attributes)

    def effect(self, scope, x):
        attributes = f'call_target_name = "effect{self.unique()}", has_side_effect = true'
        shown = self.random.choice([[], [x], [self.total(scope, x)], [self.earlier(scope)]])
        kind = self.random.choice(
            ["print", "ignored", "read", "rng"] + ["token"] * 3 * bool(scope.token)
        )
        if kind == "token":
            scope.token = self.op(scope, "custom_call", [scope.token, *shown], TOKEN, attributes)
        elif kind == "rng":
            operands = [self.constant(scope, bound, SCALAR) for bound in (0, 1000 + self.unique())]
            operands.append(self.constant(scope, [ROWS, COLUMNS], "tensor<2xi64>"))
            uniform = "rng_distribution = #stablehlo<rng_distribution UNIFORM>"
            return self.op(scope, "add", [x, self.op(scope, "rng", operands, DATA, uniform)])
        elif kind == "read":
            return self.op(
                scope, "add", [x, self.op(scope, "custom_call", shown, DATA, attributes)]
            )
        else:
            self.emit(scope, "custom_call", shown, [DATA] * (kind == "ignored"), attributes)
        return x

    def call(self, scope, x):
        usable = [
            c for c in self.callees if c.depth > scope.depth and (scope.token or not c.has_token)
        ]
        callee = self.random.choice(usable) if usable and self.chance(0.6) else self.callee(scope)
        token = present(callee.has_token and scope.token)
        operands = [x, self.random.choice(scope.weights), scope.selector, *token]
        result_types = [DATA, DATA] + [TOKEN] * len(token)
        x, saved, *token = self.emit(
            scope, "func.call", operands, result_types, f"callee = @{callee.name}"
        )
        scope.data.append(saved)
        scope.token = token[0] if token else scope.token
        return x

    def loop(self, scope, x):
        """Carries a counter, the data, and a second buffer that gains a row on each trip."""
        start = [self.constant(scope, 0, INDEX), x, self.earlier(scope), *present(scope.token)]
        tested, carried = ([self.value(value.type) for value in start] for _ in range(2))
        trips = self.random.choice([0, 1, 2, 2, 3])

        def body(inner):
            counter, x, stack, *token = carried
            inner.token = token[0] if token else None
            x = self.sweep(inner, x, self.random.randint(1, 4))
            stack = self.put_row(inner, stack, self.row(inner, x, counter), counter)
            counter = self.op(inner, "add", [counter, self.constant(inner, 1, INDEX)])
            return [counter, x, stack, *present(inner.token)]

        regions = [
            self.region(scope, tested, lambda inner: [self.less(inner, tested[0], trips)]),
            self.region(scope, carried, body),
        ]
        _, x, stack, *token = self.emit(scope, "while", start, [v.type for v in start], "", regions)
        scope.data.append(stack)
        scope.token = token[0] if token else None
        return x

    def branch(self, scope, x):
        def arm(inner):
            return [self.sweep(inner, x, self.random.randint(0, 3)), *present(inner.token)]

        if self.chance(0.5):
            name, choice, arms = "case", scope.selector, self.random.randint(1, 3)
        else:
            name, choice, arms = (
                "if",
                self.less(scope, scope.selector, self.random.randint(1, 2)),
                2,
            )
        regions = [self.region(scope, [], arm) for _ in range(arms)]
        result_types = [DATA] + [TOKEN] * bool(scope.token)
        x, *token = self.emit(scope, name, [choice], result_types, "", regions)
        scope.token = token[0] if token else None
        return x

    def layer(self, scope, x):
        choices = [self.dense, self.dense, self.aside] * 2 + [
            self.skip,
            self.view,
            self.update,
            self.scatter,
            self.pack,
            self.barrier,
        ]
        if not self.runnable:
            choices += [self.opaque, self.effect, self.effect]
        if scope.depth < 3 and self.chance(0.3 - 0.07 * scope.depth):
            choices = [self.call, self.call, self.loop, self.branch]
        return self.random.choice(choices)(scope, x)

    def sweep(self, scope, x, layers):
        """Goes forward through `layers` layers and back again. At the top, updates the weights."""
        first = len(scope.data)
        for _ in range(layers):
            scope.data.append(x)
            x = self.layer(scope, x)
            if self.chance(0.6):
                x = self.dense(scope, x)
        gradients = []
        for saved in reversed(scope.data[first:]):
            if scope.depth == 0 and self.chance(0.3):
                gradients.append(self.product(scope, saved, x, (0, 0), WEIGHT))
            if self.chance(0.9):
                mixed = self.op(scope, self.random.choice(["add", "subtract", "xor"]), [x, saved])
                x = self.dense(scope, mixed)
            if self.chance(0.1):
                x = self.layer(scope, x)
        for i, gradient in enumerate(gradients):
            scope.weights[i % WEIGHTS] = self.op(
                scope, "subtract", [scope.weights[i % WEIGHTS], gradient]
            )
        return x

    def function(self, header, arguments, scope, results):
        body = "\n".join([*scope.lines, f"func.return {names(results)} : {types(results)}"])
        self.functions.append(
            f"func.func {header}({arguments}) -> ({types(results)}) {{\n{body}\n}}"
        )

    def callee(self, caller):
        """Returns its output and one other value, which may be its argument or its output again."""
        callee = Callee(
            f"f{self.unique()}", bool(caller.token) and self.chance(0.5), caller.depth + 1
        )
        x, weight, selector = self.value(DATA), self.value(WEIGHT), self.value(INDEX)
        token = self.value(TOKEN) if callee.has_token else None
        scope = Scope([], [x], [weight], selector, token, callee.depth)
        y = self.sweep(scope, x, self.random.randint(1, 5))
        results = [y, self.random.choice([*scope.data, y]), *present(scope.token)]
        self.function(
            f"private @{callee.name}", typed(present(x, weight, selector, token)), scope, results
        )
        self.callees.append(callee)
        return callee

    def module(self):
        """`main` takes the weights, the data and a selector of branches; it may donate any."""
        weights = [self.value(WEIGHT) for _ in range(WEIGHTS)]
        x, selector = self.value(DATA), self.value(INDEX)
        arguments = []
        for i, value in enumerate([*weights, x]):
            donation = ["", f" {{tf.aliasing_output = {i} : i32}}", " {jax.buffer_donor = true}"]
            arguments.append(typed([value]) + self.random.choice(donation))
        scope = Scope([], [x], weights, selector, None, 0)
        if not self.runnable and self.chance(0.7):
            scope.token = self.op(scope, "after_all", [], TOKEN)
        y = self.sweep(scope, x, self.random.randint(6, 12))
        results = [*scope.weights, y, *present(self.chance(0.3) and self.earlier(scope))]
        self.function("public @main", ", ".join([*arguments, typed([selector])]), scope, results)
        return "module {\n" + "\n".join(self.functions) + "\n}\n"


def generate(seed, runnable=False):
    return Generator(seed, runnable).module()


if __name__ == "__main__":
    print(generate(int(sys.argv[1])))
