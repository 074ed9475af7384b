// A first activation is parked on the host. Its copy there overlaps with work,
// and its copy back with none.
!t = tensor<4096x4096xf32>
func.func @main(%x: !t, %w: !t) -> !t {
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jvp(first)/dot_general"("model.py":1:1))
  %parked = stablehlo.custom_call @annotate_device_placement(%a) {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (!t) -> !t loc("jvp(park)/device_put"("model.py":2:1))
  %b = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jvp(second)/dot_general"("model.py":3:1))
  %c = stablehlo.dot_general %b, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("jvp(second)/dot_general"("model.py":3:1))
  %held:2 = stablehlo.optimization_barrier %parked, %c : !t, !t
  %back = stablehlo.custom_call @annotate_device_placement(%held#0) {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "device"}} : (!t) -> !t loc("transpose(jvp(fetch))/device_put"("model.py":4:1))
  %d = stablehlo.dot_general %held#1, %back, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("transpose(jvp(first))/dot_general"("model.py":1:1))
  return %d : !t
}
