; Typed pointers and the constant expressions of old releases. llc: 13 14; targets: x86-64 wasm32

%opaque = type opaque
%inner = type { i8, %outer }
%outer = type { i32, %outer*, [2 x %inner]*, %outer (%opaque*, ...)*, i64 }

@root = dso_local global %outer zeroinitializer
@text = private constant [3 x i8] c"a;\00"

define i64 @follow(%inner* nocapture readonly %0) {
  %2 = getelementptr inbounds %inner, %inner* %0, i32 0, i32 1, i32 1
  %3 = load %outer*, %outer** %2, align 4
  %4 = getelementptr inbounds %outer, %outer* %3, i32 0, i32 4
  %5 = load i64, i64* %4, align 8
  ret i64 %5
}

define void @casts(i32 (i8*, i32)* %callee) {
  %local = alloca i32
  %bytes = bitcast i32* %local to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %bytes)
  call void @llvm.dbg.declare(metadata i32* %local, metadata !{}, metadata !DIExpression(DW_OP_deref))
  store i32 add (i32 ptrtoint (i32* getelementptr (i32, i32* null, i32 3) to i32), i32 1), i32* %local
  %r = call i32 %callee(i8* %bytes, i32 zext (i1 icmp ne (%outer* @root, %outer* null) to i32))
  store i8* getelementptr inbounds ([3 x i8], [3 x i8]* @text, i32 0, i32 1), i8** bitcast (%outer* @root to i8**)
  call void bitcast (void (%opaque*)* @take to void (i8*)*)(i8* %bytes)
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %bytes)
  ret void
}

declare dso_local void @take(%opaque*)
declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture)
declare void @llvm.lifetime.end.p0i8(i64 immarg, i8* nocapture)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
