; RUN: not %irmill --passes structurize %s 2>&1 | FileCheck %s

; CHECK: cannot structurize 'jump': the edges of an indirectbr cannot be rerouted
define void @jump(i8* %to) {
  indirectbr i8* %to, [label %a]
a:
  ret void
}

; CHECK: cannot structurize 'tail': a musttail or deoptimize call must keep its own ret
define void @tail(i1 %c) {
  br i1 %c, label %a, label %b
a:
  musttail call void @tail(i1 false)
  ret void
b:
  ret void
}
