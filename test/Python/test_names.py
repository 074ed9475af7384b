"""A report names what holds the peak as the user's model does."""

import html
import re

import jax
import jax.numpy as jnp
import pytest

import ebb
from ebb._core.budget import format_bytes
from steps import BATCH, LAYERS, WIDTH, descend, make_shapes

ACTIVATION = BATCH * WIDTH * 4


def mlp(w, x):
    with jax.named_scope("mlp"):
        return x + jnp.tanh(x @ w)


MLP_LINE = f"{__file__}:{mlp.__code__.co_firstlineno + 2}"


def unrolled(layer):
    def loss(weights, x):
        for index, w in enumerate(weights):
            with jax.named_scope(f"block_{index}"):
                x = layer(w, x)
        return jnp.mean(x**2)

    return descend(loss)


def scanned(weights, x):
    with jax.named_scope("blocks"):
        x, _ = jax.lax.scan(lambda x, w: (mlp(w, x), None), x, jnp.stack(weights))
    return jnp.mean(x**2)


def get_time(report, phase):
    return sum(layer.phases[phase] for layer in report.times)


@pytest.mark.parametrize("layer", [mlp, jax.jit(mlp)], ids=["plain", "jitted"])
def test_repeated_layers_are_folded(layer):
    report = ebb.report(unrolled(layer), *make_shapes())
    top = report.layers[0]
    assert (top.name, top.line) == ("block_*/mlp", MLP_LINE)
    assert top.count >= LAYERS - 1
    assert top.phases["forward"] >= (LAYERS - 1) * ACTIVATION
    assert f"block_*/mlp \N{MULTIPLICATION SIGN} {top.count} at {MLP_LINE}" in str(report)
    # Each product has two in its gradient.
    assert get_time(report, "backward") > get_time(report, "forward") > 0
    assert get_time(report, "recomputed") == 0


def test_a_stack_has_the_name_of_what_it_saves():
    layers = ebb.report(descend(scanned), *make_shapes()).layers
    (inner,) = (layer for layer in layers if layer.name == "blocks/mlp")
    assert inner.line == MLP_LINE
    assert inner.phases["forward"] >= LAYERS * ACTIVATION


def test_what_is_recomputed_is_apart():
    by_hand = ebb.report(unrolled(jax.checkpoint(mlp)), *make_shapes())
    fitted = ebb.report(unrolled(mlp), *make_shapes(), budget="min", split=False)
    for report in by_hand, fitted:
        again = [layer for layer in report.times if layer.phases["recomputed"]]
        assert (again[0].name, again[0].line) == ("block_*/mlp", MLP_LINE)


def test_without_scopes_the_names_are_those_of_functions():
    def mask(x):
        return jnp.where(x > 0, x, 0) @ x.T

    def first(x):
        return jnp.where(x > 1, x, 0) @ x.T

    def step(x):
        return first(x) @ mask(x)

    report = ebb.report(step, make_shapes()[1])
    lines = {layer.name: layer.line for layer in report.layers}
    assert lines["mask"] == f"{__file__}:{mask.__code__.co_firstlineno + 1}"
    assert lines["first"] == f"{__file__}:{first.__code__.co_firstlineno + 1}"


def test_the_functions_around_a_scan_are_named_once():
    def layer(x, w):
        return jnp.tanh(x @ w), None

    def loss(weights, x):
        return jax.lax.scan(layer, x, jnp.stack(weights))[0].sum()

    names = {one.name for one in ebb.report(descend(loss), *make_shapes()).layers}
    assert "loss/layer" in names or "layer" in names
    assert not any("/step" in name for name in names)


def test_arguments_are_broken_down():
    weights, x = make_shapes()
    params = {"blocks": [{"w": w} for w in weights], "scale": x}
    report = ebb.report(lambda p: p["scale"] @ sum(block["w"] for block in p["blocks"]), params)
    size = WIDTH * WIDTH * 4
    expected = {f"p['blocks'][{index}]['w']": size for index in range(LAYERS)}
    assert report.argument_paths == expected | {"p['scale']": ACTIVATION}
    assert f"{format_bytes(LAYERS * size)}  p/blocks/*" in str(report)


@pytest.mark.parametrize("budget", [None, "70%"])
def test_the_text_and_the_page_add_up_to_xlas_peak(budget, tmp_path):
    # XLA:CPU stores more of a softmax than the model does.
    step = unrolled(lambda w, x: jax.nn.softmax(x @ x.T) @ x @ w)
    report = ebb.report(step, *make_shapes(), budget=budget, split=False, donate_argnums=0)
    temporaries = sum(layer.total for layer in report.layers)
    arguments = sum(report.argument_paths.values())
    # The rest is the loss, and XLA:CPU's table of results.
    assert 0 < report.peak_bytes - arguments - temporaries - report.unmodelled_bytes < 100
    assert report.unmodelled_bytes > 0
    assert f"{format_bytes(report.unmodelled_bytes)}  what XLA adds" in str(report)

    report.save(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    rows = dict(re.findall(r'%"><span>([A-Z][^<]*)</span><span>([^<]*)<', page))
    expected = {
        "Temporaries": temporaries,
        "Arguments": arguments,
        "What XLA adds to ebb's model": report.unmodelled_bytes,
        "Peak": report.peak_bytes,
    }
    assert rows.items() >= {name: format_bytes(size) for name, size in expected.items()}.items()


def test_a_miss_has_the_names():
    with pytest.raises(ebb.BudgetError, match=r"block_\S+/mlp.* at \S+test_names\.py"):
        ebb.jit(unrolled(mlp), budget=150_000, split=False).lower(*make_shapes())


LIBRARIES = [
    pytest.param("linen", "Transformer/Block_*/attention", marks=pytest.mark.flax),
    pytest.param("nnx", "Transformer/blocks/*/attention", marks=pytest.mark.flax),
    pytest.param("equinox", "Transformer/blocks/*/attention", marks=pytest.mark.libraries),
    pytest.param("keras", "attention_*", marks=pytest.mark.recipes),
]


@pytest.mark.parametrize(("library", "attention"), LIBRARIES)
def test_the_top_row_is_the_cause(library, attention):
    import transformers_by_library as models

    step, args = getattr(models, library)(models.LONG)
    report = ebb.report(step, *args)
    top = report.layers[0]
    assert (top.name, top.count) == (attention, models.LAYERS)
    scores = models.LONG.batch * models.HEADS * models.LONG.tokens**2 * 4
    assert top.total >= models.LAYERS * scores
    # A Keras model is put together before it runs, so none of its lines is on the call stack.
    assert top.line.startswith(models.__file__) or library == "keras"

    step, args = getattr(models, library)(models.WIDE)
    wide = ebb.report(step, *args)
    # The hidden layer is kept before and after its activation, which Keras has within `up`.
    block = attention.removesuffix("/attention")
    causes = {"up_*"} if library == "keras" else {block, f"{block}/up"}
    hidden = wide.layers[: len(causes)]
    assert {layer.name for layer in hidden} == causes
    assert sum(x.total for x in hidden) > 0.9 * sum(x.total for x in wide.layers)
    for one in report, wide:
        own = [
            layer
            for layer in one.layers
            if layer.line.startswith(models.__file__) or re.search(r"[\d*]", layer.name)
        ]
        assert sum(layer.total for layer in own) >= 0.95 * sum(x.total for x in one.layers)
        assert "site-packages" not in str(one)


@pytest.mark.recipes
@pytest.mark.parametrize(
    "wrap",
    [lambda step: step, jax.jit, lambda step: ebb.jit(step, budget="1GiB")],
    ids=["plain", "jax", "ebb"],
)
def test_keras_variables_have_their_paths(wrap):
    import transformers_by_library as models

    step, args = models.keras(models.WIDE)
    report = ebb.report(wrap(step), *args)
    kernel = models.WIDTH * models.WIDE.hidden * 4
    assert report.argument_paths["state.trainable['up_1/kernel']"] == kernel
    velocity = f"state.optimizer['{step.__self__.optimizer.name}/up_1_kernel_velocity']"
    assert report.argument_paths[velocity] == kernel
    assert list(report.arguments) == ["state", "data"]


@pytest.mark.flax
def test_nnx_has_its_paths_and_keeps_its_classes():
    from flax import nnx

    import transformers_by_library as models

    call = nnx.Linear.__call__
    step, args = models.nnx(models.LONG)
    paths = ebb.report(step, *args).argument_paths
    size = models.WIDTH * models.LONG.hidden * 4
    assert paths["model.blocks[1].up.kernel"] == size
    assert paths["optimizer.opt_state[0].mu.blocks[1].up.kernel"] == size
    with pytest.raises(TypeError):
        ebb.report(lambda model: model(), args[0])
    assert nnx.Linear.__call__ is call
