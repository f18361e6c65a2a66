; Each function here is refused, at the line that has a comment, and for the cause in that.

%list = type { i32, %list }
declare void @callee(i32)
declare i64 @llvm.readcyclecounter()
declare i32 @llvm.ctlz.i32(i32, i1)

define void @wide() {
  %x = add i256 1, 2 ; NoModel: an integer of more than 128 bits
  ret void
}

define x86_fp80 @long_double() { ; NoModel: a float other than `half`, `float` and `double`
  ret x86_fp80 0xK00000000000000000000
}

define void @far(ptr addrspace(1) %p) { ; NoModel: a pointer outside address space 0
  ret void
}

define void @scalable(<vscale x 4 x i32> %v) { ; NoModel: a scalable vector
  ret void
}

define void @large(ptr %p) {
  %x = load [1000000000 x i8], ptr %p ; NoModel: a value of more than 256 parts
  ret void
}

define ghccc void @convention() { ; NoModel: the calling convention `ghccc`
  ret void
}

define void @intrinsic() {
  %x = call i64 @llvm.readcyclecounter() ; NoModel: the intrinsic `llvm.readcyclecounter`
  ret void
}

define void @bundle() {
  call void @callee(i32 0) [ "deopt"(i32 1) ] ; NoModel: the operand bundle `deopt`
  ret void
}

define void @misspelled() {
  %x = frobnicate i32 1 ; Syntax: expected an instruction at `frobnicate i32 1`
  ret void
}

define void @no_terminator() {
  %x = add i32 1, 2
} ; Syntax: expected an instruction at `}`

define void @bad_alignment(ptr %p) {
  store i32 0, ptr %p, align 3 ; Syntax: expected a power of two at `3`
  ret void
}

define i32 @undefined_value() {
  %x = add i32 %y, 1 ; Invalid: `%y` is not defined
  ret i32 %x
}

define void @undefined_block() {
  br label %nowhere ; Invalid: `%nowhere` is not defined
}

define void @undeclared() {
  call void @missing() ; Invalid: `@missing` is not declared
  ret void
}

define void @twice(i32 %x) {
  %x = add i32 1, 2 ; Invalid: `%x` is defined twice
  ret void
}

define i64 @other_type(i32 %x) {
  ret i64 %x ; Invalid: `%x` is used with another type than it has
}

define i32 @use_before_definition() {
  %x = add i32 %y, 1 ; Invalid: a def does not come before its use on every path
  %y = add i32 1, 1
  ret i32 %x
}

define i32 @incomplete_phi(i1 %c) {
entry:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %x = phi i32 [ 1, %side ] ; Invalid: a PHI's blocks are not the predecessors
  ret i32 %x
}

define void @endless_type() {
  %x = alloca %list ; Invalid: a type is not defined, or holds itself
  ret void
}

define void @no_such_field(ptr %p) {
  %x = getelementptr { i8 }, ptr %p, i32 0, i32 1 ; Invalid: an index names no field
  ret void
}

define void @variable_immediate(i1 %c) {
  %x = call i32 @llvm.ctlz.i32(i32 1, i1 %c) ; Invalid: an intrinsic is called with wrong types
  ret void
}

define void @resumes_nothing() personality ptr @callee {
  resume { ptr, i32 } zeroinitializer ; NoModel: a `resume` that follows no cleanup
}
