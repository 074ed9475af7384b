// In each function, one value waits across the peak. A plan recomputes it only
// if that is within `max-work`.

// DEFINE: %{fit} = --ebb-fit="budget=min max-work=1.4 split=false
// RUN: ebb-opt %s %{fit} entry=cheap" | FileCheck %s --check-prefix=AGAIN
// RUN: ebb-opt %s %{fit} entry=given" | FileCheck %s --check-prefix=ONCE
// RUN: ebb-opt %s %{fit} entry=factored" | FileCheck %s --check-prefix=ONCE

// AGAIN: ebb.recomputed
// ONCE-NOT: ebb.recomputed

!t = tensor<8192x8192xf32>

func.func private @rest(%a: !t, %w: !t) -> !t {
  %b = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %c = stablehlo.dot_general %b, %b, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %d = stablehlo.dot_general %c, %b, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %e = stablehlo.dot_general %d, %a, contracting_dims = [1] x [0] : (!t, !t) -> !t
  return %e : !t
}

func.func @cheap(%x: !t, %w: !t) -> !t {
  %s = stablehlo.sine %x : !t
  %a = stablehlo.add %s, %w : !t
  %e = call @rest(%a, %w) : (!t, !t) -> !t
  return %e : !t
}

// The op with the cost is fused into the next.
func.func @given(%x: !t, %w: !t) -> !t {
  %s = stablehlo.sine %x {ebb.cost = 1.0} : !t
  %a = stablehlo.add %s, %w : !t
  %e = call @rest(%a, %w) : (!t, !t) -> !t
  return %e : !t
}

func.func @factored(%x: !t, %w: !t) -> !t {
  %a = stablehlo.custom_call @cusolver_syevd_ffi(%x) : (!t) -> !t
  %e = call @rest(%a, %w) : (!t, !t) -> !t
  return %e : !t
}
