// RUN: ebb-run %s --entry=holds
// RUN: not ebb-run %s --entry=far 2>&1 | FileCheck %s --check-prefix=FAR
// RUN: not ebb-run %s --entry=unequal 2>&1 | FileCheck %s --check-prefix=UNEQUAL
// RUN: not ebb-run %s --entry=infinite 2>&1 | FileCheck %s --check-prefix=INFINITE

!h = tensor<3xf16>

func.func @holds() {
  %x = stablehlo.constant dense<[0x3C00, 0x8001, 0x7E00]> : !h
  %y = stablehlo.constant dense<[0x3C03, 0x0002, 0x7E01]> : !h
  %z = stablehlo.constant dense<[0x3C01, 0x0000, 0x7E00]> : !h
  stablehlo.custom_call @check.expect_close(%x, %y) : (!h, !h) -> ()
  stablehlo.custom_call @check.expect_almost_eq(%x, %z) : (!h, !h) -> ()
  stablehlo.custom_call @check.expect_eq(%x, %x) : (!h, !h) -> ()
  return
}

func.func @far() {
  %x = stablehlo.constant dense<1.0> : !h
  %y = stablehlo.constant dense<[0x3C00, 0x3C04, 0x3C00]> : !h
  // FAR: check.expect_close at {{.*}}:[[@LINE+1]] fails at element 1: 1 instead of 1.00390625
  stablehlo.custom_call @check.expect_close(%x, %y) : (!h, !h) -> ()
  return
}

func.func @unequal() {
  %x = stablehlo.constant dense<1> : tensor<i8>
  %y = stablehlo.constant dense<2> : tensor<i8>
  // UNEQUAL: check.expect_eq at {{.*}} fails at element 0: 0x1 instead of 0x2
  stablehlo.custom_call @check.expect_eq(%x, %y) : (tensor<i8>, tensor<i8>) -> ()
  return
}

func.func @infinite() {
  %x = stablehlo.constant dense<0x7BFF> : !h
  %y = stablehlo.constant dense<0x7C00> : !h
  // INFINITE: fails at element 0: 65504 instead of inf
  stablehlo.custom_call @check.expect_close(%x, %y) : (!h, !h) -> ()
  return
}
