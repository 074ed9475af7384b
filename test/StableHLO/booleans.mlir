// RUN: ebb-opt %s | FileCheck %s --check-prefix=LIST
// RUN: ebb-opt %s --mlir-print-elementsattrs-with-hex-if-larger=4 | FileCheck %s --check-prefix=HEX
// RUN: ebb-opt %s --mlir-print-elementsattrs-with-hex-if-larger=4 --mlir-print-op-generic \
// RUN:   | FileCheck %s --check-prefix=LIST

// JAX writes a byte per element and MLIR 22 a bit. Both are read, and neither
// is written where the other kind of reader may meet it.

// LIST-COUNT-3: dense<{{\[}}[true, false, false, true, true], [false, false, false, false, true]]> : tensor<2x5xi1>
// HEX-COUNT-2: stablehlo.constant dense<"0x01000001010000000001"> : tensor<2x5xi1>
// HEX: arith.constant dense<{{\[}}[true, false, false, true, true], [false, false, false, false, true]]>
// HEX: stablehlo.constant dense<"0x0100000101"> : tensor<5xi8>
func.func @main() {
  %bytes = stablehlo.constant dense<"0x01000001010000000001"> : tensor<2x5xi1>
  %bits = "stablehlo.constant"() <{value = dense<"0x1902"> : tensor<2x5xi1>}> : () -> tensor<2x5xi1>
  %upstream = arith.constant dense<"0x1902"> : tensor<2x5xi1>
  %other = stablehlo.constant dense<"0x0100000101"> : tensor<5xi8>
  return
}
