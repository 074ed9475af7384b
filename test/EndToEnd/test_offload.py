"""Modules that are fitted with a host budget keep their results, under XLA and under ebb-run."""

import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import export
import judge
from against_ebb_run import run
from models import MODELS

HOST_BYTES = 1 << 30
NUM_STAGES = 5
COPY = "annotate_device_placement"
CUDA = "--device=cuda"


@pytest.fixture(scope="module")
def offload(ebb, tmp_path_factory):
    """Fits for a card whose link is so fast that copies pay on small tensors."""
    card = tmp_path_factory.mktemp("cards") / "card.json"
    h100 = json.loads(ebb.run("", "--print-cards"))["h100"]
    card.write_text(json.dumps(h100 | {"host_bytes_per_second": 1e13, "launch_seconds": 1e-8}))

    def offload(text, target, budget="min"):
        options = f"effort=fast host-budget={HOST_BYTES} card={card} target={target}"
        return ebb.fit(text, budget, options)

    return offload


def check_run(ebb, paths, plain, fitted, *flags):
    with jax.enable_x64():
        arguments, expected = judge.execute(plain)
    results, figures = run(paths["ebb-run"], fitted, arguments, len(expected), *flags)
    assert judge.relative_error(arguments, expected, results) <= judge.TOLERANCE
    assert figures["peak_bytes"] == ebb.peak(fitted, "target=ebb")
    assert (0 < figures["host_peak_bytes"] <= HOST_BYTES) == ("pinned_host" in fitted)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("mlp", "lstm") else pytest.mark.thorough)
        for name in MODELS
    ],
)
def test_workload(ebb, paths, gpu, monkeypatch, offload, name):
    monkeypatch.delenv("EBB_DOUBLE_PTXAS")
    plain = export.stablehlo(MODELS[name], tiny=True)
    for_xla, for_ebb = (offload(plain, target) for target in ("xla", "ebb"))
    # The least peak may be that of one instruction, which takes no copies to reach.
    if COPY not in for_xla:
        for_xla = offload(plain, "xla", ebb.halfway(plain, for_xla))
    assert COPY in for_xla and COPY in for_ebb
    assert judge.difference(plain, for_xla) <= judge.TOLERANCE
    check_run(ebb, paths, plain, for_ebb)
    check_run(ebb, paths, plain, for_ebb, CUDA)
    assert gpu()["cuMemcpyAsync"] > 0


def make_step(seed):
    """A step of a random network with skips, scans and branches."""
    random = np.random.default_rng(seed)
    rows, width = int(random.integers(24, 65)), int(random.choice([8, 12, 16]))
    kinds = random.choice(["layer", "skip", "scan", "branch"], NUM_STAGES, p=[0.4, 0.3, 0.2, 0.1])
    skips = [int(random.integers(index + 1)) for index in range(len(kinds))]
    stacked = {index: int(random.integers(1, 6)) for index in np.flatnonzero(kinds == "scan")}

    def layer(x, w):
        return jnp.sin(x @ w + x)

    def loss(weights, x):
        seen = [x]
        for kind, skip, w in zip(kinds, skips, weights, strict=True):
            if kind == "scan":
                x = lax.scan(lambda x, w: (layer(x, w), None), x, w, reverse=skip % 2 == 1)[0]
            elif kind == "branch":
                x = lax.cond(w[0, 0] < 0.1, layer, lambda x, w: x @ w, x, w)
            else:
                x = layer(x + seen[skip] if kind == "skip" else x, w)
            seen.append(x)
        return (x**2).sum()

    def step(weights, momentum, x):
        momentum = jax.tree.map(lambda m, g: m / 2 + g, momentum, jax.grad(loss)(weights, x))
        return jax.tree.map(lambda w, m: w - m / 8, weights, momentum), momentum

    def shape(*extents):
        return jax.ShapeDtypeStruct(extents, np.float32)

    weights = [
        shape(stacked[index], width, width) if index in stacked else shape(width, width)
        for index in range(len(kinds))
    ]
    lowered = jax.jit(step, donate_argnums=(0, 1)).lower(weights, weights, shape(rows, width))
    return lowered.as_text()


def keep_momentum_on_host(text):
    """Marks the second half of the donated arguments, and of the results, as JAX would."""
    kind = 'mhlo.memory_kind = "pinned_host", '
    for index in range(NUM_STAGES, 2 * NUM_STAGES):
        text = text.replace(
            f"{{tf.aliasing_output = {index} ", f"{{{kind}tf.aliasing_output = {index} "
        )
    text = re.sub(r'\{(?=jax.result_info = "result\[1\])', "{" + kind, text)
    assert text.count(kind) == 2 * NUM_STAGES
    return text


def test_random_steps(ebb, paths, gpu, monkeypatch, offload, seeds, subtests):
    monkeypatch.delenv("EBB_DOUBLE_PTXAS")
    seeds, num_offloaded = seeds[::8], 0
    for turn, seed in enumerate(seeds):
        with subtests.test(seed=seed):
            plain = make_step(seed)
            fitted = {}
            for target in "xla", "ebb":
                fitted[target] = offload(plain, target)
                if turn % 2:
                    budget = ebb.halfway(plain, fitted[target], f"target={target}")
                    fitted[target] = offload(plain, target, budget)
                num_offloaded += COPY in fitted[target]
            assert judge.difference(plain, fitted["xla"]) <= judge.TOLERANCE
            if turn % 3 == 2:
                fitted["ebb"] = offload(keep_momentum_on_host(plain), "ebb")
            check_run(ebb, paths, plain, fitted["ebb"])
            check_run(ebb, paths, plain, fitted["ebb"], CUDA)
    assert num_offloaded >= 1.5 * len(seeds)
