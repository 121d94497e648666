; No triple and no data layout, and a load whose alignment depends on the layout.
define internal i64 @twice(i64 %x) {
  %y = shl i64 %x, 1
  ret i64 %y
}

define i64 @total(i64* %values, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i64, i64* %values, i64 %i
  %value = load i64, i64* %at
  %doubled = call i64 @twice(i64 %value)
  %more = add i64 %sum, %doubled
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %more
}
