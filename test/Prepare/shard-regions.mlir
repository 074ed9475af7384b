// The first region saves a gathered weight for the second, and the peak falls
// between the two.

// RUN: ebb-opt %s --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=REPORT
// RUN: ebb-opt %s --ebb-fit=budget=min -o /dev/null 2>&1 | FileCheck %s --check-prefix=ONCE
// RUN: ebb-opt %s --ebb-fit="budget=min repeat-collectives=true" -o %t 2>&1 | \
// RUN:   FileCheck %s --check-prefix=SUMMARY
// RUN: ebb-opt %t | FileCheck %s --implicit-check-not=ebb_ \
// RUN:   --implicit-check-not='ebb.{{[^r]}}'
// RUN: ebb-opt %t --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=AFTER

// The weight and what is saved count with the sizes that a device holds.
// REPORT: arguments 8.00 KiB, temporaries 80.00 KiB
// REPORT: an estimate
// REPORT: 16.00 KiB  tensor<64x64xf32> from stablehlo.all_gather

// ONCE: no lower peak was found

// SUMMARY: peak 88.00 KiB -> 72.0{{.}} KiB
// SUMMARY: recomputed 1: stablehlo.all_gather
// SUMMARY: an estimate
// AFTER: target xla: 72.0{{.}} KiB

// CHECK: @main(%{{.*}}: tensor<64x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>})
// CHECK: sdy.manual_computation
// CHECK:   stablehlo.all_gather
// CHECK:   @read
// CHECK: sdy.return
// CHECK: @grow
// CHECK: stablehlo.optimization_barrier
// CHECK: sdy.manual_computation
// CHECK:   stablehlo.all_gather{{.*}}ebb.recomputed
// CHECK:   @read
// CHECK: sdy.return

!whole = tensor<64x64xf32>
!shard = tensor<32x64xf32>
!saved = tensor<128x64xf32>
!s = tensor<f32>
module attributes {mhlo.num_partitions = 2 : i32} {
  sdy.mesh @mesh = <["x"=2]>
  func.func @main(%w: !whole {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) {
    %0:2 = sdy.manual_computation(%w) in_shardings=[<@mesh, [{"x"}, {}]>]
        out_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, []>] manual_axes={"x"} (%a: !shard) {
      %all = "stablehlo.all_gather"(%a) <{all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> : (!shard) -> !whole
      %s = stablehlo.custom_call @read(%all) {has_side_effect = true} : (!whole) -> !s
      sdy.return %all, %s : !whole, !s
    } : (!whole) -> (!saved, !s)
    %1 = stablehlo.custom_call @grow(%0#1) {has_side_effect = true} : (!s) -> tensor<4x64x64xf32>
    %2 = stablehlo.custom_call @shrink(%1) {has_side_effect = true} : (tensor<4x64x64xf32>) -> !s
    sdy.manual_computation(%0#0, %2) in_shardings=[<@mesh, [{"x"}, {}]>, <@mesh, []>]
        out_shardings=[] manual_axes={"x"} (%all: !whole, %s: !s) {
      stablehlo.custom_call @read(%all, %s) {has_side_effect = true} : (!whole, !s) -> ()
      sdy.return
    } : (!saved, !s) -> ()
    return
  }
}
