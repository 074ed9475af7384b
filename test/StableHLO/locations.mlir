// RUN: ebb-opt %s --mlir-print-local-scope | FileCheck %s
// RUN: ebb-opt %s --mlir-print-debuginfo=false | FileCheck %s --check-prefix=PLAIN
// RUN: %python %S/Inputs/round_trip.py %s

// A short form is printed only where it loses no location.

!s = tensor<f32>
!v = tensor<4xf32>

func.func @main(%x: !v loc("x"), %s: !s loc("s"), %p: tensor<i1> loc("p")) {
  // CHECK: applies stablehlo.add across dimensions = [0] : {{.*}} loc("sum")
  // PLAIN: applies stablehlo.add
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.add across dimensions = [0] : (!v, !s) -> !s loc(#sum)

  //      CHECK: reducer(%{{.*}}: tensor<f32> loc("a"), %{{.*}}: tensor<f32> loc("b"))
  // CHECK-NEXT:   stablehlo.maximum {{.*}} loc("inner")
  // PLAIN: applies stablehlo.maximum
  %1 = stablehlo.reduce(%x init: %s) across dimensions = [0] : (!v, !s) -> !s
    reducer(%a: !s loc("a"), %b: !s loc("b")) {
      %max = stablehlo.maximum %a, %b : !s loc("inner")
      stablehlo.return %max : !s loc("outer")
    } loc("outer")

  // CHECK: stablehlo.while(%iterArg = %0)
  // CHECK: } loc("short")
  // PLAIN: stablehlo.while(%iterArg = %0)
  %2 = stablehlo.while(%i = %0) : !s cond {
    stablehlo.return %p : tensor<i1> loc("short")
  } do {
    stablehlo.return %i : !s loc("short")
  } loc("short")

  //      CHECK: "stablehlo.while"(%1)
  // CHECK-NEXT: ^bb0(%iterArg: tensor<f32> loc("carry"))
  // PLAIN: stablehlo.while(%iterArg = %1)
  %3 = "stablehlo.while"(%1) ({
  ^bb0(%i: !s loc("carry")):
    stablehlo.return %p : tensor<i1> loc("long")
  }, {
  ^bb0(%i: !s loc("carry")):
    stablehlo.return %i : !s loc("long")
  }) : (!s) -> !s loc("long")
  return loc("end")
} loc("main")

#sum = loc("sum")
