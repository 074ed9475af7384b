// An op that is no `linalg.generic` has the rule that its TilingInterface shows.
// RUN: ebb-opt %s --ebb-print-dimension-rules -o /dev/null 2>&1 | FileCheck %s --check-prefix=RULES
// RUN: ebb-opt %s --ebb-fit="budget=2MiB max-work=100" | FileCheck %s

// RULES: 'linalg.softmax' {{.*}}: a*,a*->a* a=1024

// CHECK: scf.for
// CHECK:   linalg.softmax dimension(1) ins({{.*}} : tensor<[[ROWS:[0-9]+]]x1024xf32>)
// CHECK:   tensor.insert_slice {{.*}} : tensor<[[ROWS]]x8xf32> into tensor<1024x8xf32>
!big = tensor<1024x1024xf32>
func.func @main(%a: tensor<1024x8xf32>, %b: tensor<8x1024xf32>) -> tensor<1024x8xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.empty() : !big
  %1 = linalg.fill ins(%zero : f32) outs(%0 : !big) -> !big
  %2 = linalg.matmul ins(%a, %b : tensor<1024x8xf32>, tensor<8x1024xf32>) outs(%1 : !big) -> !big
  %3 = linalg.softmax dimension(1) ins(%2 : !big) outs(%0 : !big) -> !big
  %4 = linalg.matmul ins(%3, %a : !big, tensor<1024x8xf32>) outs(%a : tensor<1024x8xf32>) -> tensor<1024x8xf32>
  return %4 : tensor<1024x8xf32>
}
