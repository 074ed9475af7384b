// Three layers and their gradient. Each activation takes 16 KiB.
!t = tensor<64x64xf32>
func.func @main(%x: !t loc("x"), %w: !t loc("w")) -> !t {
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] {mhlo.sharding = "{replicated}"} : (!t, !t) -> !t loc("model.py":1:1)
  %b = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("model.py":2:1)
  %c = stablehlo.dot_general %b, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t loc("model.py":3:1)
  %dc = stablehlo.dot_general %c, %w, contracting_dims = [1] x [1] : (!t, !t) -> !t loc("model.py":4:1)
  %db = stablehlo.dot_general %dc, %b, contracting_dims = [1] x [1] : (!t, !t) -> !t loc("model.py":5:1)
  %da = stablehlo.dot_general %db, %a, contracting_dims = [1] x [1] : (!t, !t) -> !t loc("model.py":6:1)
  return %da : !t
}
