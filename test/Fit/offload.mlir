// Nothing here may run twice, so only the host can take the first product.
// RUN: ebb-opt %s --ebb-fit="budget=330MiB host-budget=1GiB split=false entry=detour json=%t.json" 2>%t.err \
// RUN:   | FileCheck %s --check-prefix=DETOUR
// RUN: FileCheck %s --check-prefix=SUMMARY < %t.err
// RUN: FileCheck %s --check-prefix=JSON < %t.json

// SUMMARY: extra work: +0.0% estimated time
// SUMMARY: offloaded 1 (64.00 MiB) at {{.*}}offload.mlir
// SUMMARY: host peak 64.00 MiB (host budget 1.00 GiB)

// JSON: "host_budget_bytes": 1073741824
// JSON: "host_peak_bytes": 67108864
// JSON: "offloads": [
// JSON-DAG: "bytes": 67108864

// Products lie between the start and the end of each copy.
// DETOUR-LABEL: @detour
// DETOUR: %[[HOST:.*]] = stablehlo.custom_call @annotate_device_placement{{.*}}"pinned_host"
// DETOUR: stablehlo.dot_general
// DETOUR: stablehlo.optimization_barrier {{.*}}%[[HOST]]
// DETOUR: %[[BACK:.*]] = stablehlo.custom_call @annotate_device_placement{{.*}}"device"
// DETOUR: stablehlo.dot_general
// DETOUR: stablehlo.optimization_barrier {{.*}}%[[BACK]]

// Without a host budget nothing goes there, and the miss names one that helps.
// RUN: not ebb-opt %s --ebb-fit="budget=330MiB split=false entry=detour" 2>&1 | FileCheck %s --check-prefix=ADVICE
// ADVICE: error: cannot fit the budget
// ADVICE: note: with host-budget={{[0-9]+}} ({{.*}} MiB) the peak would be about 320.00 MiB

// RUN: not ebb-opt %s --ebb-fit="budget=330MiB host-budget=63MiB split=false entry=detour" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ADVICE
// RUN: not ebb-opt %s --ebb-fit="budget=200MiB host-budget=1GiB split=false entry=detour" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=HOPELESS
// HOPELESS: note: no host budget was found to meet it either

// RUN: not ebb-opt %s --ebb-fit="budget=330MiB host-budget=1GiB card=cpu entry=detour" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CPU
// CPU: error: cannot use a host budget: the card has no memory apart from the host's
// RUN: not ebb-opt %S/../Inputs/scan.mlir --ebb-fit="budget=32KiB host-budget=1GiB entry=step" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LINALG
// LINALG: error: cannot use a host budget: only StableHLO has a host memory space
// RUN: not ebb-opt %s --ebb-fit="budget=330MiB host-budget=lots" 2>&1 | FileCheck %s --check-prefix=SPELLING
// SPELLING: error: host-budget: {{.*}}lots

!t = tensor<4096x4096xf32>
func.func @detour(%x: !t) -> !t {
  %a = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] {ebb.keep} : (!t, !t) -> !t
  %b = stablehlo.dot_general %a, %x, contracting_dims = [1] x [0] {ebb.keep} : (!t, !t) -> !t
  %c = stablehlo.dot_general %b, %x, contracting_dims = [1] x [0] {ebb.keep, ebb.cost = 1.0e-2} : (!t, !t) -> !t
  %d = stablehlo.dot_general %c, %x, contracting_dims = [1] x [0] {ebb.keep} : (!t, !t) -> !t
  %e = stablehlo.dot_general %d, %c, contracting_dims = [1] x [0] {ebb.keep} : (!t, !t) -> !t
  %f = stablehlo.dot_general %e, %x, contracting_dims = [1] x [0] {ebb.keep, ebb.cost = 1.0e-2} : (!t, !t) -> !t
  %g = stablehlo.dot_general %f, %a, contracting_dims = [1] x [0] : (!t, !t) -> !t
  return %g : !t
}

// Weights on the host are fetched a layer at a time, and a trip ahead.
// RUN: ebb-opt %s --ebb-fit="budget=512MiB split=false entry=layers" 2>/dev/null | FileCheck %s --check-prefix=LAYERS
// LAYERS-LABEL: @layers
// LAYERS-NOT: @annotate_device_placement{{.*}}-> tensor<16x
// LAYERS: @annotate_device_placement{{.*}}-> tensor<1x4096x4096xf32>
// LAYERS: stablehlo.while
// LAYERS: stablehlo.minimum
// LAYERS: %[[NEXT:.*]] = stablehlo.custom_call @annotate_device_placement{{.*}}-> tensor<1x4096x4096xf32>
// LAYERS: stablehlo.dot_general
// LAYERS: stablehlo.optimization_barrier {{.*}}%[[NEXT]]

// The host budget covers them.
// RUN: not ebb-opt %s --ebb-fit="budget=512MiB host-budget=512MiB split=false entry=layers" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=COVERS
// COVERS: error: cannot fit the host budget of 512.00 MiB {{.*}} holds 1.00 GiB

!stack = tensor<16x4096x4096xf32>
!row = tensor<1x4096x4096xf32>
func.func @layers(%host: !stack {mhlo.memory_kind = "pinned_host"}, %x: !t) -> !t {
  %stack = stablehlo.custom_call @annotate_device_placement(%host)
      {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "device"}} : (!stack) -> !stack
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %ends:3 = stablehlo.while(%weights = %stack, %i = %zero, %h = %x) : !stack, tensor<i32>, !t
  cond {
    %trips = stablehlo.constant dense<16> : tensor<i32>
    %go = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %row = stablehlo.dynamic_slice %weights, %i, %zero, %zero, sizes = [1, 4096, 4096]
        : (!stack, tensor<i32>, tensor<i32>, tensor<i32>) -> !row
    %w = stablehlo.reshape %row : (!row) -> !t
    %next = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %weights, %j, %next : !stack, tensor<i32>, !t
  }
  return %ends#2 : !t
}
