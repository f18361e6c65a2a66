; Instructions and intrinsics. llc: 22; targets: x86-64 wasm32 aarch64

%pair = type { i8, i64 }
%node = type <{ i16, [3 x %pair], ptr }>

@"odd name" = dso_local global [4 x i32] zeroinitializer
@squares = internal constant [4 x i8] c"\00\01\04\09"

define i64 @integers(i32 %a, i32 %b, i64 %c) {
  %sum = add nuw i32 %a, %b
  %quotient = sdiv exact i32 %sum, 4
  %rest = urem i32 %a, %b
  %bits = or disjoint i32 %quotient, 1
  %shifted = ashr i32 %rest, 3
  %is_less = icmp samesign ult i32 %bits, %shifted
  %narrow = trunc nsw i64 %c to i16
  %wide = sext i16 %narrow to i64
  %other = zext nneg i32 %bits to i64
  %r = select i1 %is_less, i64 %wide, i64 %other
  ret i64 %r
}

define i32 @floats(double %a, float %b, i32 %c) {
  %wide = fpext float %b to double
  %product = fmul nnan double %a, %wide
  %count = sitofp i32 %c to double
  %difference = fsub double %product, %count
  %root = call double @llvm.sqrt.f64(double %difference)
  %is_less = fcmp ult double %root, %a
  %r = zext i1 %is_less to i32
  ret i32 %r
}

define i32 @intrinsics(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a, i32 %b)
  %sum = extractvalue { i32, i1 } %pair, 0
  %carry = extractvalue { i32, i1 } %pair, 1
  %zeros = call i32 @llvm.cttz.i32(i32 %sum, i1 true)
  %turned = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %zeros)
  %least = call i32 @llvm.smin.i32(i32 %turned, i32 %b)
  %size = call i32 @llvm.abs.i32(i32 %least, i1 false)
  %r = select i1 %carry, i32 %size, i32 %turned
  ret i32 %r
}

define i64 @fields(ptr %node, i32 %index) {
  %field = getelementptr inbounds %node, ptr %node, i32 1, i32 1, i32 %index
  %pair = load %pair, ptr %field, align 1
  %changed = insertvalue %pair %pair, i8 7, 0
  store %pair %changed, ptr %node, align 2
  %r = extractvalue %pair %pair, 1
  ret i64 %r
}

define void @globals(i32 %index) {
  %entry = getelementptr inbounds [4 x i8], ptr @squares, i32 0, i32 %index
  %square = load i8, ptr %entry
  store volatile i8 %square, ptr getelementptr inbounds nuw (i8, ptr @"odd name", i32 5)
  ret void
}

define i32 @loop(ptr %text, i32 %length) {
entry:
  br label %head
done:
  ret i32 %total
head:
  %at = phi i32 [ 0, %entry ], [ %next, %"go on" ]
  %total = phi i32 [ 0, %entry ], [ %new, %"go on" ]
  %is_end = icmp uge i32 %at, %length
  br i1 %is_end, label %done, label %body
body:
  %address = getelementptr i8, ptr %text, i32 %at
  %byte = load i8, ptr %address
  switch i8 %byte, label %other [
    i8 0, label %done
    i8 9, label %"go on"
    i8 32, label %"go on"
  ]
other:
  %more = add i32 %total, 1
  br label %"go on"
"go on":
  %new = phi i32 [ %total, %body ], [ %total, %body ], [ %more, %other ]
  %next = add nuw i32 %at, 1
  br label %head
}

define i32 @locals(ptr %source) {
  %first = alloca [2 x i32], align 4
  %second = alloca i32, i32 2, align 8
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %first, ptr align 4 %source, i32 8, i1 false)
  call void @llvm.memset.p0.i32(ptr align 8 %second, i8 1, i32 8, i1 false)
  call void @use(ptr noundef nonnull %first, ptr %second)
  %r = load i32, ptr %first
  call void @llvm.lifetime.end.p0(ptr %first)
  ret i32 %r
}

define i32 @atomics(ptr %p, i32 %a) {
  %old = load atomic i32, ptr %p acquire, align 4
  store atomic i32 %a, ptr %p syncscope("singlethread") release, align 4
  %before = atomicrmw xchg ptr %p, i32 %old seq_cst
  %pair = cmpxchg weak ptr %p, i32 %a, i32 %before acq_rel monotonic, align 4
  fence syncscope("singlethread") seq_cst
  %r = extractvalue { i32, i1 } %pair, 0
  ret i32 %r
}

define i32 @vectors(ptr %p, i32 %a) {
  %loaded = load <4 x i32>, ptr %p, align 4
  %changed = insertelement <4 x i32> %loaded, i32 %a, i32 2
  %mixed = shufflevector <4 x i32> %changed, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 2, i32 7, i32 0, i32 1>
  %sum = add <4 x i32> %mixed, splat (i32 3)
  %halves = bitcast <4 x i32> %sum to <2 x i64>
  store <2 x i64> %halves, ptr %p, align 4
  %r = call i32 @llvm.vector.reduce.xor.v4i32(<4 x i32> %sum)
  ret i32 %r
}

declare dso_local void @use(ptr, ptr)
declare double @llvm.sqrt.f64(double)
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @llvm.abs.i32(i32, i1)
declare i32 @llvm.vector.reduce.xor.v4i32(<4 x i32>)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
