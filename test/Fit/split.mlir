// RUN: ebb-opt %s --ebb-fit="budget=8MiB json=%t.json" --mlir-print-debuginfo --mlir-print-local-scope 2>%t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=SUMMARY < %t.log
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: ebb-opt %s --ebb-print-dimension-rules -o /dev/null 2>&1 | FileCheck %s --check-prefix=RULES

// Only --ebb-fit splits, and only if it may.
// RUN: not ebb-opt %s --ebb-fit="budget=8MiB split=false" 2>&1 | FileCheck %s --check-prefix=WHOLE
// RUN: not ebb-opt %s --ebb-rematerialize=budget=8MiB 2>&1 | FileCheck %s --check-prefix=WHOLE
// RUN: ebb-opt %s --ebb-schedule | not grep stablehlo.while
// WHOLE: error: cannot fit the budget

// SUMMARY: ebb-fit: split tensor<4099x1024xbf16> (8.01 MiB) at model.py:1 along dimension 0 into 3 chunks

// JSON:      "splits": [
// JSON:        "bytes": 8394752,
// JSON-NEXT:   "chunks": 3,
// JSON-NEXT:   "dimension": 0,
// JSON-NEXT:   "shape": [
// JSON-NEXT:     4099,
// JSON-NEXT:     1024
// JSON-NEXT:   ],
// JSON-NEXT:   "source": "model.py:1"

// RULES:      model.py:1: ac,bc->ab a=4099 b=1024 c=8
// RULES-NEXT: model.py:2: a*->a* a=4099
// RULES-NEXT: model.py:3: ca,cb->ab a=1024 b=8 c=4099

// The total is in f32, and a shorter chunk follows the loop.
// CHECK:      stablehlo.while
// CHECK:      } do {
// CHECK:        stablehlo.dot_general {{.*}} -> tensor<1536x1024xbf16> loc("model.py":1:1)
// CHECK:        stablehlo.reverse {{.*}} : tensor<1536x1024xbf16> loc("model.py":2:1)
// CHECK:        stablehlo.dot_general {{.*}} -> tensor<1024x8xf32> loc("model.py":3:1)
// CHECK:        stablehlo.add {{.*}} : tensor<1024x8xf32> loc("model.py":3:1)
// CHECK:      stablehlo.reverse {{.*}} : tensor<1027x1024xbf16> loc("model.py":2:1)
// CHECK:      stablehlo.convert {{.*}} -> tensor<1024x8xbf16> loc("model.py":3:1)
// CHECK-NOT:  ebb.split
func.func @main(%a: tensor<4099x8xbf16>, %b: tensor<1024x8xbf16>) -> tensor<1024x8xbf16> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [1] : (tensor<4099x8xbf16>, tensor<1024x8xbf16>) -> tensor<4099x1024xbf16> loc("model.py":1:1)
  %1 = stablehlo.reverse %0, dims = [1] : tensor<4099x1024xbf16> loc("model.py":2:1)
  %2 = stablehlo.dot_general %1, %a, contracting_dims = [0] x [0] : (tensor<4099x1024xbf16>, tensor<4099x8xbf16>) -> tensor<1024x8xbf16> loc("model.py":3:1)
  return %2 : tensor<1024x8xbf16>
}
