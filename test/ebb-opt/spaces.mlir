// A space between a budget and its unit needs no quotes of its own.

// RUN: ebb-opt %s --ebb-fit=budget=40 GiB -o /dev/null 2>&1 | FileCheck %s
// RUN: ebb-opt --ebb-fit=budget=40 gib %s -o /dev/null 2>&1 | FileCheck %s
// RUN: ebb-opt %s --ebb-fit="budget=40 GiB split=false" -o /dev/null 2>&1 | FileCheck %s
// RUN: ebb-opt %s --pass-pipeline="builtin.module(ebb-fit{budget=40 G})" -o /dev/null 2>&1 | FileCheck %s
// CHECK: 40.00 GiB

// Nor does one in the path of a file.
// RUN: rm -rf %t && mkdir -p "%t/Ann's files"
// RUN: ebb-opt %s --ebb-report="json=%t/Ann's files/a b.json html=%t/Ann's files/c.html top=1" -o /dev/null
// RUN: FileCheck %s --check-prefix=REPORT < "%t/Ann's files/a b.json"
// RUN: test -s "%t/Ann's files/c.html"
// REPORT: "peak_bytes"

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
