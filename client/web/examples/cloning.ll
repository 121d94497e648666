; The edge from %too.high gets its own copy of %store.
; Without pred, a global flag chooses between the two.

define i32 @clamp(i32 %x, ptr %out) {
entry:
  %high = icmp sgt i32 %x, 255
  br i1 %high, label %too.high, label %store

too.high:
  br label %store

store:
  %y = phi i32 [ 255, %too.high ], [ %x, %entry ]
  store i32 %y, ptr %out
  br label %done

done:
  ret i32 %y
}
