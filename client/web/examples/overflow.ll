; Prints the items of an array, and then one more.
@primes = constant [3 x i32] [i32 2, i32 3, i32 5]
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i32, ptr @primes, i64 %i
  %prime = load i32, ptr %place
  call i32 (ptr, ...) @printf(ptr @format, i32 %prime)
  %next = add i64 %i, 1
  %more = icmp ule i64 %next, 3
  br i1 %more, label %loop, label %done

done:
  ret i32 0
}
