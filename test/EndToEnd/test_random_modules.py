"""Fitting a random module changes neither its values nor its effects."""

import jax
import numpy as np
import pytest
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context

import interpreter
import judge
from interpreter import differences, observe
from random_stablehlo import generate


def module_for(seed, runnable=False):
    """Odd seeds stay in generic form; even ones are printed as JAX prints them."""
    text = generate(seed, runnable)
    with make_ir_context():
        return text if seed % 2 else str(ir.Module.parse(text))


@pytest.mark.parametrize("target", ["xla", "ebb"])
def test_fit(ebb, seeds, target, subtests):
    options, recomputed = f"target={target}", 0
    for seed in seeds:
        with subtests.test(seed=seed):
            text = module_for(seed)
            expected = observe(text)
            least = ebb.shrink(text, options)
            recomputed += "ebb.recomputed" in least
            assert not differences(expected, observe(least))
            assert ebb.peak(least, options) <= ebb.peak(text, options)

            budget = ebb.halfway(text, least, options)
            halfway = ebb.fit(text, budget, f"effort=fast {options}")
            assert not differences(expected, observe(halfway))
            assert ebb.peak(halfway, options) <= budget
    assert recomputed > len(seeds) / 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--ebb-schedule"],
        ["--ebb-schedule=target=ebb"],
        ["--ebb-rematerialize=budget=min effort=fast"],
        ["--ebb-fit=budget=min max-work=1.3 effort=fast", "--ebb-fit=budget=min effort=fast"],
    ],
    ids=["schedule", "schedule for ebb", "rematerialize", "fit twice"],
)
def test_passes(ebb, seeds, flags, subtests):
    changed = 0
    # Many modules have no better order, so it takes several to see a change.
    for seed in range(seeds.start, max(seeds.stop, seeds.start + 24), 4):
        with subtests.test(seed=seed):
            text = module_for(seed)
            output = ebb.run(text, *flags)
            changed += output != ebb.run(text)
            assert not differences(observe(text), observe(output))
            assert ebb.run(text, *flags) == output
    assert changed


def run_on_xla(text, selector):
    with make_ir_context():
        module = ir.Module.parse(text)
        arguments = interpreter.arguments_for(interpreter.functions_of(module)["main"], selector)
    compiled = judge.compile_for(
        jax.devices()[0], text, xla_disable_hlo_passes="cse_barrier_expander"
    )
    return compiled.execute([jax.device_put(argument) for argument in arguments])


def test_xla_agrees(ebb, seeds, subtests):
    """This checks the interpreter as much as ebb."""
    recomputed = 0
    for seed in seeds[::8]:
        with subtests.test(seed=seed):
            text, selector = module_for(seed, runnable=True), seed % 3
            expected = observe(text)[1][selector].results
            fitted = ebb.shrink(text)
            recomputed += "ebb.recomputed" in fitted
            actual = run_on_xla(fitted, selector)
            np.testing.assert_equal([np.asarray(result) for result in actual], expected)
    assert recomputed


def test_generator_covers_its_features():
    texts = [generate(seed) for seed in range(40)]
    ops = [
        "while",
        "case",
        "if",
        "scatter",
        "dynamic_update_slice",
        "tuple",
        "optimization_barrier",
        "reshape",
        "rng",
    ]
    features = [f'"stablehlo.{op}"' for op in ops]
    features += ["func.call", "has_side_effect", "stablehlo.token", "output_operand_aliases"]
    features += ["tf.aliasing_output", "jax.buffer_donor"]
    assert [f for f in features if sum(f in text for text in texts) < 8] == []


# Each mutation is a mistake that a pass could make. It gets the ops of `main`, and returns
# whether it found a place for the mistake.


def custom_calls(ops, kind):
    calls = (op for op in ops if op.name == "stablehlo.custom_call")
    return [op for op in calls if op.attributes["call_target_name"].value.startswith(kind)]


def is_unused(op):
    return not any(list(result.uses) for result in op.results)


def repeat(ops):
    for op in ops[:1]:
        op.clone(ir.InsertionPoint(op))
    return bool(ops)


def repeat_effect(ops):
    return repeat(custom_calls(ops, "effect"))


def repeat_opaque_call(ops):
    return repeat(custom_calls(ops, "opaque"))


def drop_effect(ops):
    for op in filter(is_unused, custom_calls(ops, "effect")):
        op.erase()
        return True
    return False


def delay_effect(ops):
    for op in filter(is_unused, custom_calls(ops, "effect")[:-1]):
        op.move_before(ops[-1])
        return True
    return False


def read_overwritten_buffer(ops):
    """Later readers of an updated value get the new contents."""
    for position, op in enumerate(ops):
        if op.name == "stablehlo.scatter":
            for reader in ops[position + 1 :]:
                if reader.name == "stablehlo.xor" and reader.operands[1] == op.operands[0]:
                    reader.operands[1] = op.result
                    return True
    return False


def drop_donation(ops):
    main = ops[0].parent
    if "arg_attrs" not in main.attributes:
        return False
    del main.attributes["arg_attrs"]
    return True


@pytest.mark.parametrize(
    ("mutate", "rule"),
    [
        (repeat_effect, "effects"),
        (drop_effect, "effects"),
        (delay_effect, "effects"),
        (repeat_opaque_call, "opaque calls"),
        (read_overwritten_buffer, "results"),
        (drop_donation, "signature"),
    ],
)
def test_checker_catches(mutate, rule):
    caught = 0
    for seed in range(100):
        text = generate(seed)
        with make_ir_context():
            module = ir.Module.parse(text)
            (block,) = interpreter.functions_of(module)["main"].regions[0].blocks
            if not mutate([op.operation for op in block.operations]):
                continue
            mutant = str(module)
        assert rule in differences(observe(text), observe(mutant)), f"seed {seed}"
        caught += 1
        if caught == 3:
            return
    pytest.fail("too few modules had a place for the mutation")
