// The locations are as JAX writes them.

// RUN: ebb-opt %s --ebb-report=top=20 -o /dev/null 2>&1 | FileCheck %s
// CHECK:      the peak falls in 'stablehlo.dot_general' at model.py:9
// CHECK:      from stablehlo.dot_general in Model/Block_0/attention at model.py:5: read later
// CHECK:      arguments by path:
// CHECK-NEXT:   32.00 KiB  state/blocks/*/w × 2
// CHECK-NEXT:   16.00 KiB  x
// CHECK-NEXT: temporaries by name:
// CHECK-NEXT:   48.00 KiB  Model/Block_*/attention × 2 at model.py:5 (forward 32.00 KiB, recomputed 16.00 KiB)
// CHECK-NEXT:   16.00 KiB  Model/head at model.py:9 (backward)
// CHECK-NEXT:   16.00 KiB  Model/scan_layer/body at model.py:7 (forward)
// CHECK-NEXT: estimated time by name (forward 37.5%, backward 12.5%, recomputed 12.5%, other 37.5%):
// CHECK-DAG:    37.5%  Model/Block_*/attention × 2 at model.py:5 (forward 25.0%, recomputed 12.5%)
// CHECK-DAG:    25.0%  update/scale at train.py:3{{$}}
// CHECK-DAG:    12.5%  step at train.py:20{{$}}
// CHECK:      what would help:
// CHECK-NEXT:   donating x would lower the peak by about 16.00 KiB

// With a compiler's figures, what the model does not explain is a row.

// RUN: echo '{"peak_bytes": 200000, "result_bytes": 0, "constant_bytes": 0, "arguments": [{"path": "input", "name": "x", "bytes": 80}]}' > %t.json
// RUN: ebb-opt %s --ebb-report="measured=%t.json json=-" -o /dev/null 2>/dev/null | FileCheck %s --check-prefix=MEASURED
// MEASURED: "path": "input",
// MEASURED: "unmodelled_bytes": 118000,

// RUN: echo '{"peak_bytes": -1}' > %t.json
// RUN: not ebb-opt %s --ebb-report=measured=%t.json 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: cannot use '{{.*}}' as measured figures: expected a size in bytes at measured.peak_bytes

// A profile has the same names, also within a callee.

// RUN: ebb-run %s --profile=%t.profile.json 2>&1 | FileCheck %s --check-prefix=PROFILE --implicit-check-not=site-packages
// RUN: FileCheck %s --check-prefix=ENTRY < %t.profile.json
// PROFILE:     share self forward backward recomputed name
// PROFILE-DAG: s - {{[0-9.]+ .?s}} Model/Block_*/attention × 2 at model.py:5
// PROFILE-DAG: s - - Model/scan_layer/body at model.py:7
// ENTRY: "line": "model.py:9", {{.*}} "scope": "Model/head", "phase": "backward"

!t = tensor<64x64xf32>
#step = loc(callsite("step"("train.py":20:1) at "<module>"("train.py":30:1)))
#block = loc(callsite("attend"("/env/site-packages/flax/attention.py":100:1) at callsite("Block.__call__"("model.py":5:1) at #step)))
#update = loc(callsite("Optimizer.scale"("train.py":3:1) at callsite("update"("train.py":10:1) at #step)))

func.func private @layer(%x: !t) -> !t {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("body/ij,jk->ik/dot_general"("layer"("model.py":7:1)))
  return %0 : !t
}

func.func @main(%x: !t loc("x"), %v: !t loc("state.blocks[0]['w']"), %w: !t loc("state.blocks[1]['w']")) -> !t {
  %a = stablehlo.dot_general %x, %v, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/jvp(Model)/Block_0/attention/dot_general"(#block))
  %b = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/jvp(Model)/Block_1/vmap(attention)/dot_general"(#block))
  %c = call @layer(%b) : (!t) -> !t loc("jit(step)/jvp(Model)/scan_layer/while/body/closed_call"(#step))
  %d = stablehlo.dot_general %c, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/transpose(jvp(Model))/Block_1/jvp(Model)/Block_1/checkpoint/rematted_computation/attention/dot_general"(#block))
  %e = stablehlo.dot_general %d, %c, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/transpose(jvp(Model))/.head/eqx.nn.Linear/dot_general"(callsite("Model.__call__"("model.py":9:1) at #step)))
  %f = stablehlo.dot_general %e, %b, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/dot_general"(#update))
  %g = stablehlo.dot_general %f, %a, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/dot_general"(#update))
  %h = stablehlo.dot_general %g, %x, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jit(step)/dot_general"(#step))
  return %h : !t
}
