// Copies of each kind. The first loop fetches the next trip's weights from the
// host and saves its input there, both while it multiplies. The second reads
// those inputs back, and adds to a state that lives on the host.
!x = tensor<8x8xf32>
!row = tensor<1x8x8xf32>
!stack = tensor<3x8x8xf32>
!i = tensor<i32>
#host = {_xla_buffer_placement = "pinned_host"}
#device = {_xla_buffer_placement = "device"}

func.func @main(%input: !x, %weights: !stack {mhlo.memory_kind = "pinned_host"},
                %moments: !stack {mhlo.memory_kind = "pinned_host", tf.aliasing_output = 1 : i32})
    -> (!x, !stack {mhlo.memory_kind = "pinned_host"}) {
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %three = stablehlo.constant dense<3> : !i
  %blank = stablehlo.constant dense<0.0> : !stack
  %first_row = stablehlo.slice %weights [0:1, 0:8, 0:8] : (!stack) -> !row
  %first_far = stablehlo.reshape %first_row : (!row) -> !x
  %first = stablehlo.custom_call @annotate_device_placement(%first_far)
      {has_side_effect = true, mhlo.frontend_attributes = #device} : (!x) -> !x

  %forward:4 = stablehlo.while(%i = %zero, %x = %input, %w = %first, %saved = %blank)
      : !i, !x, !x, !stack cond {
    %more = stablehlo.compare LT, %i, %three : (!i, !i) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : !i
    %next_w_row = stablehlo.dynamic_slice %weights, %next, %zero, %zero, sizes = [1, 8, 8]
        : (!stack, !i, !i, !i) -> !row
    %next_w_far = stablehlo.reshape %next_w_row : (!row) -> !x
    %next_w = stablehlo.custom_call @annotate_device_placement(%next_w_far)
        {has_side_effect = true, mhlo.frontend_attributes = #device} : (!x) -> !x
    %parked = stablehlo.custom_call @annotate_device_placement(%x)
        {has_side_effect = true, mhlo.frontend_attributes = #host} : (!x) -> !x
    %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !x) -> !x
    %longer_row = stablehlo.broadcast_in_dim %parked, dims = [1, 2] : (!x) -> !row
    %longer = stablehlo.dynamic_update_slice %saved, %longer_row, %i, %zero, %zero
        : (!stack, !row, !i, !i, !i) -> !stack
    stablehlo.return %next, %y, %next_w, %longer : !i, !x, !x, !stack
  }

  %update:2 = stablehlo.while(%i = %zero, %state = %moments) : !i, !stack cond {
    %more = stablehlo.compare LT, %i, %three : (!i, !i) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %x_row = stablehlo.dynamic_slice %forward#3, %i, %zero, %zero, sizes = [1, 8, 8]
        : (!stack, !i, !i, !i) -> !row
    %x_far = stablehlo.reshape %x_row : (!row) -> !x
    %x = stablehlo.custom_call @annotate_device_placement(%x_far)
        {has_side_effect = true, mhlo.frontend_attributes = #device} : (!x) -> !x
    %old_row = stablehlo.dynamic_slice %state, %i, %zero, %zero, sizes = [1, 8, 8]
        : (!stack, !i, !i, !i) -> !row
    %old_far = stablehlo.reshape %old_row : (!row) -> !x
    %old = stablehlo.custom_call @annotate_device_placement(%old_far)
        {has_side_effect = true, mhlo.frontend_attributes = #device} : (!x) -> !x
    %y = stablehlo.dot_general %forward#1, %x, contracting_dims = [1] x [0] : (!x, !x) -> !x
    %sum = stablehlo.add %old, %y : !x
    %sent = stablehlo.custom_call @annotate_device_placement(%sum)
        {has_side_effect = true, mhlo.frontend_attributes = #host} : (!x) -> !x
    %new_row = stablehlo.broadcast_in_dim %sent, dims = [1, 2] : (!x) -> !row
    %new = stablehlo.dynamic_update_slice %state, %new_row, %i, %zero, %zero
        : (!stack, !row, !i, !i, !i) -> !stack
    %next = stablehlo.add %i, %one : !i
    stablehlo.return %next, %new : !i, !stack
  }
  return %forward#1, %update#1 : !x, !stack
}
