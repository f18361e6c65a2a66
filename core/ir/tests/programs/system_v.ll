; What only x86-64 has. llc: 22; targets: x86-64

define i64 @asm(i32 %a, i64 %b) {
  %pair = call { i32, i64 } asm "frob $0, $1", "={ax},=&r,{ax},1,i,~{rcx},~{flags}"(i32 %a, i64 %b, i32 -3)
  %x = extractvalue { i32, i64 } %pair, 0
  %y = extractvalue { i32, i64 } %pair, 1
  call void asm sideeffect "pause", "q,~{memory}"(i32 %x)
  call void asm sideeffect "", "r"(i64 %y)
  ret i64 %y
}

define i128 @wide_on_the_stack([5 x i64] %a, i128 %b, double %c, i128 %d) {
  %r = sub i128 %b, %d
  ret i128 %r
}

define { i1, i16, i64 } @three_results(i1 %a, i16 %b) {
  %first = insertvalue { i1, i16, i64 } { i1 poison, i16 poison, i64 3 }, i1 %a, 0
  %r = insertvalue { i1, i16, i64 } %first, i16 %b, 1
  ret { i1, i16, i64 } %r
}

define <4 x i32> @vectors([8 x double] %a, <4 x i32> %b) {
  ret <4 x i32> %b
}

define i32 @computed_goto(i1 %c) {
  %to = select i1 %c, ptr blockaddress(@computed_goto, %yes), ptr blockaddress(@computed_goto, %no)
  store ptr %to, ptr @chosen
  indirectbr ptr %to, [label %yes, label %no, label %yes]
yes:
  ret i32 1
no:
  ret i32 2
}

@chosen = dso_local global ptr null
