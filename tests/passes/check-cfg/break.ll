; RUN: %irmill --passes 'check-cfg<instructions>' --emit none --json %s | FileCheck %s
; RUN: %irmill --passes 'structurize,check-cfg' --emit none --json %s | FileCheck %s --check-prefix=AFTER

; A break out of two loops. `found` is laid out among their blocks, and the edge to it is no back edge.
; CHECK: {"name":"found","successors":["exit"],"text":"  br label %exit\n"}
; CHECK-SAME: "back_edges":[{"from":"step","to":"inner"},{"from":"latch","to":"outer"}]
; CHECK-SAME: "loops":[{"header":"outer","parent":null,"depth":1,"blocks":["outer","latch"]},
; CHECK-SAME: {"header":"inner","parent":"outer","depth":2,"blocks":["inner","step"]}]
; CHECK-SAME: "irreducible_cycles":[],"unreachable":["2"]
; AFTER: "name":"found"
; AFTER-SAME: "irreducible_cycles":[],"unreachable":[]
define void @search(i1 %a, i1 %b, i1) {
  br label %outer
outer:
  br label %inner
found:
  br label %exit
inner:
  br i1 %a, label %step, label %found
step:
  br i1 %b, label %inner, label %latch
latch:
  br i1 %0, label %outer, label %exit
2:
  br label %inner
exit:
  ret void
}
