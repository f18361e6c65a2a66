; Each `run` line gives the arguments of the function below it, and what that returns on x86-64:
; a number, `poison`, `undef`, or `ub` for undefined behaviour.

@table = constant [4 x i16] [i16 10, i16 20, i16 30, i16 40]
@byte = global i8 0

; run: 1 2 -> 3
; run: 0x7fffffff 1 -> poison
define i32 @add_nsw(i32 %a, i32 %b) {
  %r = add nsw i32 %a, %b
  ret i32 %r
}

; run: 1 2 -> 3
; run: 0x7fffffff 1 -> ub
define noundef i32 @defined_result(i32 %a, i32 %b) {
  %r = add nsw i32 %a, %b
  ret i32 %r
}

; run: 0 -> 0
; run: 1 -> poison
define i32 @poison_is_not_undef(i1 %c) {
  %x = select i1 %c, i32 poison, i32 undef
  %r = and i32 %x, 0
  ret i32 %r
}

; run: 0xff -> 255
; run: 0x100 -> ub
define i32 @zero_extended(i8 zeroext %a) {
  %r = zext i8 %a to i32
  ret i32 %r
}

; run: 0xffffffff -> 255
; run: 0xff -> ub
define i32 @sign_extended(i8 signext %a) {
  %r = zext i8 %a to i32
  ret i32 %r
}

; run: 0x1ff -> 255
define i32 @not_extended(i8 %a) {
  %r = zext i8 %a to i32
  ret i32 %r
}

; run: 0xffffffff -> 4294967295
; run: 4 -> 4
; run: 5 -> poison
define i32 @range(i32 range(i32 -1, 5) %a) {
  ret i32 %a
}

; run: 16 -> 16
; run: 0 -> poison
; run: 20 -> poison
define ptr @aligned(ptr nonnull align 8 %p) {
  ret ptr %p
}

; run: 16 -> 1
; run: 0 -> ub
define i32 @readable(ptr dereferenceable(4) %p) {
  ret i32 1
}

; run: 0 -> 1
define i32 @readable_unless_null(ptr dereferenceable_or_null(4) %p) {
  ret i32 1
}

; run: 0x3f800000 -> 1065353216
; run: 0x7f800000 -> poison
; run: 0x80000000 -> poison
define i32 @float_classes(float nofpclass(inf nzero) %x) {
  %r = bitcast float %x to i32
  ret i32 %r
}

; run: 3 -> 3
; run: 4 -> ub
define i32 @returned(i32 returned %a) {
  ret i32 3
}

; run: 1 -> 1
; run: 7 -> 7
; run: 4 -> poison
define i32 @loaded_range(i32 %a) {
  %slot = alloca i32
  store i32 %a, ptr %slot
  %r = load i32, ptr %slot, !range !0
  ret i32 %r
}

; run: 1 -> 1
; run: 2 -> poison
define i32 @loaded_boolean(i8 %a) {
  store i8 %a, ptr @byte
  %b = load i1, ptr @byte
  %r = zext i1 %b to i32
  ret i32 %r
}

; run: 3 -> 40
; run: 4 -> ub
; run: 0x10000000000 -> ub
define i16 @in_bounds(i64 %i) {
  %p = getelementptr inbounds [4 x i16], ptr @table, i64 0, i64 %i
  %r = load i16, ptr %p
  ret i16 %r
}

; run: -> 30
define i16 @constant_expression() {
  %r = load i16, ptr getelementptr (i8, ptr @table, i64 ptrtoint (ptr getelementptr ({ i8, i32 }, ptr null, i32 0, i32 1) to i64))
  ret i16 %r
}

; run: 5 -> 5
; run: 6 -> ub
define i32 @assumed(i32 %a) {
  %c = icmp ult i32 %a, 6
  call void @llvm.assume(i1 %c)
  ret i32 %a
}

; run: 0 -> ub
define i32 @never() {
  unreachable
}

; run: 1 -> 10
; run: 2 -> 10
; run: 3 -> 20
; run: 9 -> ub
define i32 @cases(i32) {
  switch i32 %0, label %3 [ i32 1, label %4  i32 3, label %2  i32 2, label %4 ]
  br label %4
  unreachable
  %5 = phi i32 [ 10, %1 ], [ 10, %1 ], [ 20, %2 ], [ %7, %6 ]
  ret i32 %5
  %7 = add i32 %7, 1
  br label %4
}

; run: 0xfffffffb -> 5
; run: 0x80000000 -> poison
define i32 @absolute(i32 %a) {
  %r = call i32 @llvm.abs.i32(i32 %a, i1 true)
  ret i32 %r
}

; 3 * 3 - 1 is exact. (1 + 2^-12)^2 - 1 depends on whether the product is rounded.
; run: 0x40400000 -> 1090519040
; run: 0x3f800800 -> undef
define i32 @multiply_add(float %x) {
  %y = call float @llvm.fmuladd.f32(float %x, float %x, float -1.0)
  %r = bitcast float %y to i32
  ret i32 %r
}

; run: 0x7fc00000 -> poison
define i32 @fast_by_attribute(float %x) #0 {
  %y = fadd float %x, 1.0
  %r = bitcast float %y to i32
  ret i32 %r
}

; run: 7 -> 11
define i32 @nested(i32 %a) {
  %v = insertvalue { i8, [2 x { i32, {} }] } { i8 1, [2 x { i32, {} }] [{ i32, {} } { i32 4, {} zeroinitializer }, { i32, {} } undef] }, i32 %a, 1, 1, 0
  %x = extractvalue { i8, [2 x { i32, {} }] } %v, 1, 0, 0
  %y = extractvalue { i8, [2 x { i32, {} }] } %v, 1, 1, 0
  %r = add i32 %x, %y
  ret i32 %r
}

; run: 0 -> 7
; run: 1 -> poison
; run: 2 -> 2
; run: 3 -> poison
define i32 @lanes(i32 %i) {
  %v = shufflevector <2 x i32> <i32 1, i32 2>, <2 x i32> splat (i32 7), <3 x i32> <i32 3, i32 poison, i32 1>
  %r = extractelement <3 x i32> %v, i32 %i
  ret i32 %r
}

declare void @llvm.assume(i1)
declare i32 @llvm.abs.i32(i32, i1)
declare float @llvm.fmuladd.f32(float, float, float)

attributes #0 = { "no-nans-fp-math"="true" }

!0 = !{i32 0, i32 2, i32 6, i32 8}
