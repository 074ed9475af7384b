// Two branch ops become one only if they take the same branch.

// RUN: ebb-opt %s --ebb-fit="budget=min split=false" | FileCheck %s --check-prefix=TWO
// RUN: sed 's/case 1/case 0/' %s | ebb-opt --ebb-fit="budget=min split=false" \
// RUN:   | FileCheck %s --check-prefix=ONE

// TWO-COUNT-2: scf.index_switch
// ONE: scf.index_switch
// ONE-NOT: scf.index_switch

!t = tensor<4096xf32>

func.func @main(%i: index, %x: !t, %z: tensor<f32>) -> tensor<f32> {
  %a:2 = scf.index_switch %i -> !t, !t
  case 0 {
    %e = math.exp %x : !t
    %f = math.cos %x : !t
    scf.yield %e, %f : !t, !t
  }
  default {
    %e = math.sin %x : !t
    %f = math.tanh %x : !t
    scf.yield %e, %f : !t, !t
  }
  %b = scf.index_switch %i -> tensor<f32>
  case 1 {
    %r = linalg.reduce { arith.addf } ins(%a#0 : !t) outs(%z : tensor<f32>) dimensions = [0]
    %s = linalg.reduce { arith.addf } ins(%a#1 : !t) outs(%r : tensor<f32>) dimensions = [0]
    scf.yield %s : tensor<f32>
  }
  default {
    scf.yield %z : tensor<f32>
  }
  return %b : tensor<f32>
}
