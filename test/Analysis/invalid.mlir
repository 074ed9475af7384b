// RUN: ebb-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --ebb-report
// RUN: ebb-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --ebb-fit=budget=min
// RUN: %python -c "print(*(f'func.func private @f{i}() {{ call @f{i+1}() : () -> () return }}' for i in range(5000)), 'func.func private @f5000() func.func @main() { call @f0() : () -> () return }', sep='\n')" \
// RUN:   | not ebb-opt --ebb-report 2>&1 | FileCheck %s
// CHECK: error: calls and regions are nested more than 400 deep

func.func private @again() {
  // expected-error @+1 {{recursion is not supported: this call reaches @main again}}
  call @main() : () -> ()
  return
}
func.func @main() {
  call @again() : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{unstructured branches are not supported}}
  cf.br ^next
^next:
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{'memref<4xf32>' is a memref}}
  %0 = memref.alloc() : memref<4xf32>
  return
}

// -----

// expected-error @+1 {{argument 0 of @main: 'tensor<?x4xf32>' has a dynamic shape without a bound}}
func.func @main(%x: tensor<?x4xf32>) {
  return
}

// -----

// expected-error @+1 {{has a dynamic shape without a bound}}
func.func @main(%x: tensor<*xf32>) {
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{the size of 'tensor<4294967296x4294967296x4xf32>' overflows}}
  %0 = tensor.empty() : tensor<4294967296x4294967296x4xf32>
  return
}

// -----

!huge = tensor<1152921504606846976xi8>
// expected-error @+1 {{argument 1 of @main: the sizes of the buffers up to here overflow}}
func.func @main(%x: !huge, %y: !huge) {
  return
}

// -----

func.func @main() {
  "unknown.graph"() ({
    // expected-error @+1 {{'unknown.op' reads a value that comes later}}
    %0 = "unknown.op"(%1) : (i32) -> i32
    %1 = "unknown.op"() : () -> i32
  }) : () -> ()
  return
}

// -----

// expected-error @+1 {{there is no @main and more than one public function; choose one with entry=NAME}}
module {
  // expected-note @+1 {{@train is public}}
  func.func @train() {
    return
  }
  // expected-note @+1 {{@test is public}}
  func.func @test() {
    return
  }
}
