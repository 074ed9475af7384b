// RUN: ebb-opt %s --ebb-print-peaks=target=xla -o /dev/null 2>&1 | FileCheck %s --check-prefix=XLA
// RUN: ebb-opt %s --ebb-print-peaks=target=ebb -o /dev/null 2>&1 | FileCheck %s --check-prefix=EBB

// XLA stores a series that two instructions read. It computes `erf` for each.
// XLA-NOT: 'chlo.erf'
// XLA: 'chlo.erfc'
// XLA-NOT: 'chlo.erf'
// EBB: @main: peak
// EBB-NOT: 'chlo.
!t = tensor<16x16xf32>
func.func @main(%x: !t, %y: !t) -> (!t, !t, !t, !t) {
  %series = chlo.erfc %x : !t -> !t
  %0 = stablehlo.multiply %series, %x : !t
  %1 = stablehlo.multiply %series, %y : !t
  %cheap = chlo.erf %y : !t -> !t
  %2 = stablehlo.multiply %cheap, %x : !t
  %3 = stablehlo.multiply %cheap, %y : !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}
