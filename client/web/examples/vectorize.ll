; The remarks below the editor say what became of each loop.
; Write "fadd fast" in @total, and it is vectorised too.
target triple = "x86_64-unknown-linux-gnu"

define void @scale(ptr noalias %data, float %factor) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds float, ptr %data, i64 %i
  %value = load float, ptr %at
  %scaled = fmul float %value, %factor
  store float %scaled, ptr %at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 4096
  br i1 %more, label %loop, label %done

done:
  ret void
}

define float @total(ptr %data) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %added, %loop ]
  %at = getelementptr inbounds float, ptr %data, i64 %i
  %value = load float, ptr %at
  %added = fadd float %sum, %value
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 4096
  br i1 %more, label %loop, label %done

done:
  ret float %added
}
