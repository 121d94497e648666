; Adds a repeating pattern of four bytes to a row. The loop vectoriser of LLVM 22.1 gets the wrapping index wrong.
target triple = "x86_64-pc-linux-gnu"

@pattern = internal constant [4 x i8] [i8 1, i8 2, i8 3, i8 4]
@row = global [32 x i8] zeroinitializer
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define void @stripe(ptr %row, i64 %length) noinline {
entry:
  br label %test

test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %wide = zext i32 %i to i64
  %more = icmp ult i64 %wide, %length
  br i1 %more, label %body, label %done

body:
  %phase = urem i32 %i, 4
  %index = zext i32 %phase to i64
  %from = getelementptr inbounds i8, ptr @pattern, i64 %index
  %to = getelementptr inbounds i8, ptr %row, i64 %wide
  %step = load i8, ptr %from
  %old = load i8, ptr %to
  %new = add i8 %old, %step
  store i8 %new, ptr %to
  %next = add i32 %i, 1
  br label %test

done:
  ret void
}

define i32 @main() {
  call void @stripe(ptr @row, i64 32)
  %last = load i8, ptr getelementptr (i8, ptr @row, i64 31)
  %number = zext i8 %last to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret i32 0
}
