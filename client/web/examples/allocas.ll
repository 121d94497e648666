; %line takes 80 more bytes of stack in every round.
; Move it to the entry block, and the warning goes.

define void @echo() {
entry:
  br label %loop

loop:
  %line = alloca [80 x i8]
  %more = call i1 @read_line(ptr %line)
  br i1 %more, label %loop, label %done

done:
  ret void
}

declare i1 @read_line(ptr)
