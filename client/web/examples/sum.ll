; The sum of the squares of the positive values,
; as a front end leaves it. Edit anything: the
; views on the right follow as you type.

define i32 @sum_squares(ptr %values, i64 %n) {
entry:
  %sum = alloca i32
  %i = alloca i64
  store i32 0, ptr %sum
  store i64 0, ptr %i
  br label %test

test:
  %index = load i64, ptr %i
  %more = icmp ult i64 %index, %n
  br i1 %more, label %body, label %done

body:
  %at = getelementptr i32, ptr %values, i64 %index
  %value = load i32, ptr %at
  %positive = icmp sgt i32 %value, 0
  br i1 %positive, label %add, label %step

add:
  %squared = call i32 @square(i32 %value)
  %old = load i32, ptr %sum
  %new = add i32 %old, %squared
  store i32 %new, ptr %sum
  br label %step

step:
  %next = add i64 %index, 1
  store i64 %next, ptr %i
  br label %test

done:
  %result = load i32, ptr %sum
  ret i32 %result
}

define internal i32 @square(i32 %x) {
  %product = mul i32 %x, %x
  ret i32 %product
}
