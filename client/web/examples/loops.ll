; Two nested loops, and a block that nothing reaches.
; The CFG view draws this same report.

define void @grid(i32 %size) {
entry:
  br label %row

row:
  %y = phi i32 [ 0, %entry ], [ %y.next, %row.end ]
  br label %cell

cell:
  %x = phi i32 [ 0, %row ], [ %x.next, %cell ]
  call void @plot(i32 %x, i32 %y)
  %x.next = add i32 %x, 1
  %across = icmp ult i32 %x.next, %size
  br i1 %across, label %cell, label %row.end

row.end:
  %y.next = add i32 %y, 1
  %down = icmp ult i32 %y.next, %size
  br i1 %down, label %row, label %done

orphan:
  br label %done

done:
  ret void
}

declare void @plot(i32, i32)
