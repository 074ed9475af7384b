// RUN: ebb-opt %s --split-input-file --verify-diagnostics

func.func @other_type(%x: f32) {
  // expected-error @below {{results have the types of the operands}}
  %0 = "ebb.barrier"(%x) : (f32) -> i32
  return
}

// -----

func.func @missing_result(%x: f32) {
  // expected-error @below {{results have the types of the operands}}
  %0 = "ebb.barrier"(%x, %x) : (f32, f32) -> f32
  return
}

// -----

func.func @no_operand(%x: f32) {
  // expected-error @below {{needs at least one operand}}
  "ebb.barrier"() : () -> ()
  return
}

// -----

func.func @misspelt(%x: f32) {
  // expected-error @below {{unknown attribute 'ebb.costs'; expected 'ebb.recomputed' or 'ebb.cost'}}
  %0 = math.exp %x {ebb.costs = 1} : f32
  return
}

// -----

func.func @recomputed_with_value(%x: f32) {
  // expected-error @below {{'ebb.recomputed' takes no value}}
  %0 = math.exp %x {ebb.recomputed = false} : f32
  return
}

// -----

func.func @negative_float_cost(%x: f32) {
  // expected-error @below {{'ebb.cost' must be a non-negative number of seconds}}
  %0 = math.exp %x {ebb.cost = -1.0} : f32
  return
}

// -----

func.func @negative_integer_cost(%x: f32) {
  // expected-error @below {{'ebb.cost' must be a non-negative number of seconds}}
  %0 = math.exp %x {ebb.cost = -1} : f32
  return
}

// -----

func.func @infinite_cost(%x: f32) {
  // expected-error @below {{'ebb.cost' must be a non-negative number of seconds}}
  %0 = math.exp %x {ebb.cost = 0x7F800000 : f32} : f32
  return
}

// -----

func.func @boolean_cost(%x: f32) {
  // expected-error @below {{'ebb.cost' must be a non-negative number of seconds}}
  %0 = math.exp %x {ebb.cost = false} : f32
  return
}

// -----

func.func @string_cost(%x: f32) {
  // expected-error @below {{'ebb.cost' must be a non-negative number of seconds}}
  %0 = math.exp %x {ebb.cost = "1ms"} : f32
  return
}

// -----

// expected-error @below {{'ebb.cost' is not allowed on an argument}}
func.func private @on_argument(f32 {ebb.cost = 1})

// -----

// expected-error @below {{'ebb.cost' is not allowed on a result}}
func.func private @on_result() -> (f32 {ebb.cost = 1})
