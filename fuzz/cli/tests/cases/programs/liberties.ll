; Functions of which a back end rightly makes something that a plain comparison would report.
@counter = global i32 0
@table = constant [2 x ptr] [ptr @counter, ptr null]
declare void @use(ptr)
declare void @fill(ptr sret([5 x i64]), i32)
declare noalias ptr @allocate()
declare i32 @memcmp(ptr, ptr, i64) nounwind memory(argmem: read)
declare ptr @llvm.frameaddress.p0(i32)

; The callee returns the pointer that this function must.
define void @passes_result_on(ptr sret([5 x i64]) align 8 %result) {
  tail call void @fill(ptr sret([5 x i64]) align 8 %result, i32 0)
  ret void
}

; It becomes a fence and a load.
define i32 @idle_update() {
  %old = atomicrmw or ptr @counter, i32 0 seq_cst
  ret i32 %old
}

; It becomes a loop.
define i32 @update(i32 %x) {
  %old = atomicrmw xor ptr @counter, i32 %x acq_rel
  store atomic i32 %x, ptr @counter seq_cst, align 4
  ret i32 %old
}

define ptr @frame_address() {
  %address = call ptr @llvm.frameaddress.p0(i32 0)
  ret ptr %address
}

; The load is invariant for any index that is allowed.
define ptr @looks_up(i32 %index) {
  %entry = getelementptr ptr, ptr @table, i32 %index
  %found = load ptr, ptr %entry
  call void @use(ptr null)
  ret ptr %found
}

; The second load may reuse the first.
define i32 @fresh_memory(ptr %old) {
  %new = call noalias ptr @allocate()
  %a = load i32, ptr %new
  store i32 1, ptr %old
  %b = load i32, ptr %new
  %sum = add i32 %a, %b
  ret i32 %sum
}

; An index far out of range must not lead to the other local.
define i8 @stray_index(i32 %index) {
  %first = alloca [8 x i8]
  %second = alloca [8 x i8]
  store i8 0, ptr %first
  %is_far = icmp eq i32 %index, -4096
  %offset = select i1 %is_far, i32 %index, i32 0
  %byte = getelementptr i8, ptr %second, i32 %offset
  store i8 1, ptr %byte
  call void @use(ptr %first)
  ret i8 0
}

; Only the sign of the result is specified.
define i32 @compares(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 2)
  ret i32 %order
}

; No instruction loads nine bytes.
define i8 @odd_width(ptr %p) {
  %wide = load volatile i72, ptr %p
  %low = trunc i72 %wide to i8
  ret i8 %low
}

; The copy is always there to read.
define i32 @reads_copy(ptr byval(i32) align 4 %copy, i1 %wanted) {
  br i1 %wanted, label %read, label %skip
read:
  %x = load i32, ptr %copy
  ret i32 %x
skip:
  ret i32 0
}

; The result may be a middle byte of a local's address.
define i8 @address_byte(ptr %out, ptr %in) {
  %cell = alloca i32
  store ptr %cell, ptr %out
  %third = getelementptr i8, ptr %out, i32 2
  %own = load volatile i8, ptr %third
  %given = load i8, ptr %in
  %is_zero = icmp eq i8 %given, 0
  %r = select i1 %is_zero, i8 %own, i8 %given
  ret i8 %r
}
