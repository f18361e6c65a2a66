; Functions whose stack, calls and exits change form on their way through the back end.
declare void @use(ptr)
declare i32 @eight(i32, i32, i32, i32, i32, i32, i32, i32)
declare i32 @risky(i32)
declare i32 @personality(...)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare double @llvm.floor.f64(double)

define i32 @merged(i32 %x) {
  %first = alloca [4 x i32], align 16
  %second = alloca [8 x i32], align 16
  call void @llvm.lifetime.start.p0(ptr %first)
  store i32 %x, ptr %first
  call void @use(ptr %first)
  %a = load i32, ptr %first
  store i32 7, ptr %first
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  %inner = getelementptr inbounds i8, ptr %second, i32 4
  store i32 %a, ptr %inner
  call void @use(ptr %second)
  %b = load i32, ptr %inner
  call void @llvm.lifetime.end.p0(ptr %second)
  ret i32 %b
}

define i32 @linked(i32 %x) sspstrong {
  %cell = alloca i32
  %holder = alloca [2 x ptr]
  store i32 %x, ptr %cell
  store ptr %cell, ptr %holder
  call void @use(ptr %holder)
  %y = load i32, ptr %cell
  ret i32 %y
}

define i32 @stack_arguments(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h) {
  %r = call i32 @eight(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %h, i32 1234)
  %s = add i32 %r, %g
  ret i32 %s
}

define i32 @in_place(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h) {
  %r = tail call i32 @eight(i32 %b, i32 %a, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h)
  ret i32 %r
}

define i32 @red_zone(i32 %i, i32 %x) nounwind {
  %table = alloca [4 x i32]
  %slot = getelementptr inbounds i32, ptr %table, i32 %i
  store i32 0, ptr %table
  store i32 %x, ptr %slot
  %y = load i32, ptr %table
  ret i32 %y
}

define double @routines(ptr %to, ptr %from, i64 %bytes, double %x) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  %y = call double @llvm.floor.f64(double %x)
  ret double %y
}

define i64 @wide(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %high = shl i128 %x, 64
  %quotient = udiv i128 %high, %y
  %r = trunc i128 %quotient to i64
  ret i64 %r
}

define i32 @caught(i32 %x) personality ptr @personality {
  %r = invoke i32 @risky(i32 %x) to label %done unwind label %pad
done:
  ret i32 %r
pad:
  %exception = landingpad { ptr, i32 } cleanup
  %what = extractvalue { ptr, i32 } %exception, 0
  call void @use(ptr %what)
  %other = xor i32 %x, 4321
  ret i32 %other
}

define i32 @caught_with_pushed_arguments(i32 %x) personality ptr @personality {
  %cell = alloca i32
  store i32 %x, ptr %cell
  %r = invoke i32 @eight(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 %x, i32 8) to label %done unwind label %pad
done:
  ret i32 %r
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @use(ptr %cell)
  ret i32 0
}

define i32 @caught_and_used_above(i32 %x) personality ptr @personality {
entry:
  %r = invoke i32 @risky(i32 %x) to label %done unwind label %pad
above:
  ret i32 %step
pad:
  %step = phi i32 [ 4, %entry ]
  %exception = landingpad { ptr, i32 } cleanup
  br label %above
done:
  ret i32 %r
}

define i32 @address_bits() {
  %cell = alloca i32
  call void @use(ptr %cell)
  %number = ptrtoint ptr %cell to i32
  %bits = lshr i32 %number, 4
  ret i32 %bits
}
