; The cycle of %ping and %pong has two entries, so it
; is no loop. Afterwards it is one, with a back edge.

define void @rally(i1 %serve) {
entry:
  br i1 %serve, label %ping, label %pong

ping:
  %hit = call i1 @swing()
  br i1 %hit, label %pong, label %done

pong:
  %returned = call i1 @swing()
  br i1 %returned, label %ping, label %done

done:
  ret void
}

declare i1 @swing()
