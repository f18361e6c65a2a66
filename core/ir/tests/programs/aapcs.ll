; Arguments that AAPCS64 keeps together. llc: 22; targets: aarch64

define float @floats_on_the_stack([4 x double] %a, [2 x double] %b, [3 x float] %c, float %d) {
  %x = extractvalue [3 x float] %c, 2
  %r = fsub float %x, %d
  ret float %r
}

define i64 @pair_on_the_stack([7 x i64] %a, [2 x i64] %b, i64 %c) {
  %x = extractvalue [2 x i64] %b, 1
  %r = sub i64 %x, %c
  ret i64 %r
}

define i128 @wide_on_the_stack([7 x i64] %a, i128 %b) {
  ret i128 %b
}

define <2 x float> @short_vectors(<4 x i32> %a, <2 x float> %b, half %c) {
  call void @take(half %c, <4 x i32> %a)
  ret <2 x float> %b
}

declare void @take(half, <4 x i32>)
