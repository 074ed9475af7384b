// Four layers and a backward sweep that reads them again. Each value takes 4 MiB.
!t = tensor<1024x1024xf32>

func.func @main(%x: !t, %w: !t) -> !t {
  %a = demo.mix %x, %w : !t
  %b = demo.mix %a, %w : !t
  %c = demo.mix %b, %w : !t
  %d = demo.mix %c, %w : !t
  %seed = demo.mix %w, %w : !t
  %dd = demo.mix %seed, %d : !t
  %dc = demo.mix %dd, %c : !t
  %db = demo.mix %dc, %b : !t
  %da = demo.mix %db, %a : !t
  return %da : !t
}
