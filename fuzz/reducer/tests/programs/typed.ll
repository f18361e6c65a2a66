; Typed pointers, as up to LLVM 14, with a computed jump.
target triple = "x86_64-unknown-linux-gnu"

%struct.a_node_of_the_list = type { i32, %struct.a_node_of_the_list*, i32 (i32)* }

@0 = private constant i8 1
@1 = private constant [2 x i8*] [i8* blockaddress(@work, %walk), i8* blockaddress(@work, %done)]
@limits = global [2 x i32] [i32 10, i32 20]

define i32 @work(%struct.a_node_of_the_list* %first, i64 %way) {
  %slot = getelementptr [2 x i8*], [2 x i8*]* @1, i64 0, i64 %way
  %to = load i8*, i8** %slot
  indirectbr i8* %to, [label %walk, label %done]

walk:
  %node = phi %struct.a_node_of_the_list* [ %first, %0 ], [ %next, %walk ]
  %key.at = getelementptr %struct.a_node_of_the_list, %struct.a_node_of_the_list* %node, i64 0, i32 0
  %key = load i32, i32* %key.at, align 8
  %visit.at = getelementptr %struct.a_node_of_the_list, %struct.a_node_of_the_list* %node, i64 0, i32 2
  %visit = load i32 (i32)*, i32 (i32)** %visit.at
  %seen = tail call i32 %visit(i32 %key)
  %limit = load i32, i32* getelementptr inbounds ([2 x i32], [2 x i32]* @limits, i64 0, i64 1)
  %share = sdiv i32 %seen, %limit
  %next.at = getelementptr %struct.a_node_of_the_list, %struct.a_node_of_the_list* %node, i64 0, i32 1
  %next = load %struct.a_node_of_the_list*, %struct.a_node_of_the_list** %next.at
  %is.last = icmp eq %struct.a_node_of_the_list* %next, null
  br i1 %is.last, label %done, label %walk

done:
  %result = phi i32 [ 0, %0 ], [ %share, %walk ]
  ret i32 %result
}
