; Calling conventions. llc: 22; targets: x86-64 wasm32 aarch64

%triple = type { i32, i32, i32 }

define i32 @narrow_arguments(i1 zeroext %a, i8 signext %b, i16 %c, i1 %d) {
  call void @take_narrow(i1 %a, i8 %b, i16 %c)
  %x = sext i8 %b to i32
  %y = zext i16 %c to i32
  %r = select i1 %d, i32 %x, i32 %y
  ret i32 %r
}

define signext i16 @narrow_result(i32 %a) {
  %is_set = call zeroext i1 @give_boolean()
  %low = trunc i32 %a to i16
  %r = select i1 %is_set, i16 %low, i16 -2
  ret i16 %r
}

define i64 @stack_arguments(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i8 %i, i32 %j) {
  call void @take_many(i64 %h, i64 %g, i64 %f, i64 %e, i64 %d, i64 %c, i64 %b, i64 %a, i32 %j, i8 %i)
  %r = sub i64 %g, %h
  ret i64 %r
}

define i128 @wide(i32 %a, i128 %b) {
  %c = call i128 @take_wide(i32 %a, i128 %b)
  %r = add i128 %b, %c
  ret i128 %r
}

define internal fastcc { i64, double } @small_aggregate([2 x i64] %a, { float, double } %b) {
  %x = extractvalue [2 x i64] %a, 1
  %y = extractvalue { float, double } %b, 1
  %half = insertvalue { i64, double } poison, i64 %x, 0
  %r = insertvalue { i64, double } %half, double %y, 1
  ret { i64, double } %r
}

define [9 x i32] @large_result(i32 %a) {
  %given = call [9 x i32] @give_large(i32 %a)
  %r = insertvalue [9 x i32] %given, i32 %a, 8
  ret [9 x i32] %r
}

define void @in_memory(ptr sret(%triple) align 4 %result, ptr byval(%triple) align 4 %copy, i32 %a) {
  %last = getelementptr inbounds %triple, ptr %copy, i32 0, i32 2
  %x = load i32, ptr %last
  %sum = add i32 %x, %a
  store i32 %sum, ptr %result
  ret void
}

define void @passes_copy(ptr %p) {
  call void @take_copy(i32 1, ptr byval(i64) align 16 %p)
  ret void
}

define void @variadic_calls(ptr %format, double %x, i32 %choice) {
  switch i32 %choice, label %none [ i32 1, label %one  i32 2, label %two ]
one:
  call void (ptr, ...) @print(ptr %format, i32 %choice)
  ret void
two:
  call void (ptr, ...) @print(ptr %format, i32 %choice, double %x)
  ret void
none:
  call void (ptr, ...) @print(ptr %format)
  ret void
}

define ptr @aligned_result(ptr %callee) {
  %r = call align 16 ptr %callee()
  ret ptr %r
}

define i32 @indirect(ptr %callee, i32 %a) {
  %r = tail call i32 %callee(i32 %a, ptr @print)
  ret i32 %r
}

define i32 @catches(i32 %a) personality ptr @__gxx_personality_v0 {
entry:
  %r = invoke i32 @may_throw(i32 %a) to label %done unwind label %pad
done:
  %result = phi i32 [ %r, %entry ]
  ret i32 %result
pad:
  %seen = phi i32 [ %a, %entry ]
  %caught = landingpad { ptr, i32 }
    cleanup
  call i32 @may_throw(i32 %seen)
  resume { ptr, i32 } %caught
}

define i32 @main() {
  call void @stop() noreturn
  unreachable
}

declare dso_local void @take_narrow(i1 zeroext, i8 signext, i16)
declare dso_local i1 @give_boolean()
declare dso_local void @take_many(i64, i64, i64, i64, i64, i64, i64, i64, i32, i8)
declare dso_local i128 @take_wide(i32, i128)
declare dso_local [9 x i32] @give_large(i32)
declare dso_local void @take_copy(i32, ptr byval(i64) align 16)
declare dso_local void @print(ptr, ...)
declare dso_local i32 @may_throw(i32)
declare dso_local void @stop() noreturn
declare i32 @__gxx_personality_v0(...)
