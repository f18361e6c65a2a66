; A module with much that `@work` does not need, and much that it only seems to.
source_filename = "work.cpp"
target triple = "x86_64-unknown-linux-gnu"

%struct.pair = type { i32, i32 }
%struct.unused = type { i8 }
%0 = type { i64, %struct.pair }

$work = comdat any
$other = comdat any

@0 = private constant [4 x i8] c"a;b\00"
@1 = private constant [3 x i32] [i32 3, i32 5, i32 7], align 4
@a_counter_with_a_long_name = internal global i32 900, align 4
@handlers = constant [2 x ptr] [ptr @other, ptr blockaddress(@other, %inner)]
@second_name = hidden alias i32 (i32), ptr @helper

define internal fastcc noundef i32 @helper(i32 noundef %x) #1 {
  %y = call i32 @deep(i32 %x)
  ret i32 %y
}

define linkonce_odr void @other() comdat personality ptr @personality {
  br label %inner
inner:
  store %struct.unused zeroinitializer, ptr @0
  ret void
}

define linkonce_odr noundef i32 @work(ptr noundef %0, i32 %1, i32 %n) #0 comdat personality ptr @personality !dbg !3 {
  %3 = alloca %0, align 8
  %4 = getelementptr inbounds %0, ptr %0, i64 0, i32 1, i32 1
  store i32 %1, ptr %3, align 4
    #dbg_value(i32 %1, !5, !DIExpression(), !6)
  %5 = invoke fastcc i32 @helper(i32 noundef %n)
          to label %6 unwind label %"the pad", !dbg !6

6:                                                ; preds = %2
  switch i32 %5, label %loop [
    i32 1, label %done
    i32 2, label %done
    i32 3, label %rare
  ]

rare:
  %handler = load ptr, ptr @handlers, align 8
  call void %handler()
  %named = call i32 @second_name(i32 1), !dbg !6
  %rotated = call i32 @llvm.fshl.i32(i32 %named, i32 %named, i32 5)
  br label %done

loop:
  %i = phi i32 [ 0, %6 ], [ %next, %loop ]
  %sum = phi i32 [ %1, %6 ], [ %total, %loop ]
  %at = getelementptr inbounds [3 x i32], ptr @1, i32 0, i32 %i
  %weight = load i32, ptr %at, align 4, !range !7
  %old = load i32, ptr %3, align 4
  %quotient = sdiv exact i32 %old, %weight, !dbg !6
    #dbg_value(i32 %quotient, !5, !DIExpression(), !6)
  %total = add nsw i32 %sum, %quotient
  store volatile i32 %total, ptr @a_counter_with_a_long_name, align 4
  %next = add nuw i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done

done:
  %result = phi i32 [ 1, %6 ], [ 1, %6 ], [ %rotated, %rare ], [ %total, %loop ]
  store i32 %result, ptr %4, align 4
  ret i32 %result

"the pad":
  %thrown = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %thrown
}

declare i32 @deep(i32) #2
declare i32 @personality(...)
declare i32 @llvm.fshl.i32(i32, i32, i32)

attributes #0 = { noinline "target-cpu"="x86-64" memory(readwrite) }
attributes #1 = { cold }
attributes #2 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!llvm.ident = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, retainedTypes: !{!9})
!1 = !DIFile(filename: "work.cpp", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "work", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, type: !10)
!6 = !DILocation(line: 1, scope: !3)
!7 = !{i32 3, i32 8}
!8 = !{!"some compiler"}
!9 = !DIBasicType(name: "unneeded", size: 8)
!10 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
