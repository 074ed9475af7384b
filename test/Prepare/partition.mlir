// A weight that is sharded by rows is gathered, and its gradient scattered.

// RUN: ebb-opt %s --ebb-partition | FileCheck %s
// CHECK: module attributes {ebb.partitioned
// CHECK: sdy.manual_computation
// CHECK: %[[W:.*]] = "stablehlo.all_gather"
// CHECK-SAME: replica_groups = dense<{{\[}}[0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]]>
// CHECK-SAME: (tensor<64x512xf32>) -> tensor<512x512xf32>
// CHECK: stablehlo.dot_general %{{.*}}, %[[W]], {{.*}} -> tensor<1024x512xf32>
// CHECK: stablehlo.dot_general {{.*}} -> tensor<512x512xf32>
// CHECK: "stablehlo.reduce_scatter"
// CHECK: (tensor<512x512xf32>) -> tensor<64x512xf32>

// RUN: ebb-opt %s --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=SHARDS
// SHARDS: arguments 2.12 MiB, results 128.00 KiB
// SHARDS-NOT: global shapes

// RUN: sed 's/{sdy.sharding = #sdy.sharding_per_value[^:]*:/:/' %s > %t.bare
// RUN: ebb-opt %t.bare --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=BARE
// RUN: not ebb-opt %t.bare --ebb-partition 2>&1 | FileCheck %s --check-prefix=BARE
// BARE: an estimate from global shapes; for one device's figures, run Shardy's sdy-propagation-pipeline

// RUN: sed 's/num_partitions = 16/num_partitions = 32/' %s | not ebb-opt --ebb-partition 2>&1 | FileCheck %s --check-prefix=MESH
// MESH: since its devices are not those of one mesh

// RUN: sed 's/per_value<\[<@mesh, \[{"data"}/per_value<[<@mesh, [{"none"}/' %s | not ebb-opt --ebb-partition 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: since only XLA can partition 'stablehlo.dot_general' at

module attributes {mhlo.num_partitions = 16 : i32} {
  sdy.mesh @mesh = <["data"=8, "model"=2]>
  func.func @main(%w: tensor<512x512xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>},
                  %x: tensor<8192x512xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>})
      -> (tensor<512x512xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}) {
    %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"data"}, {}]>]>} : (tensor<8192x512xf32>, tensor<512x512xf32>) -> tensor<8192x512xf32>
    %g = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"data"}, {}]>]>} : (tensor<8192x512xf32>, tensor<8192x512xf32>) -> tensor<512x512xf32>
    return %g : tensor<512x512xf32>
  }
}
