; RUN: %irmill --passes structurize %s | FileCheck %s --implicit-check-not=switch --implicit-check-not=unreachable

; CHECK: optnone
; CHECK: define i32 @f(
; CHECK-DAG: Flow{{[0-9]*}}:
; CHECK-DAG: unified.exit:
; CHECK-DAG: spin.endless:
define i32 @f(i32 %x) noinline optnone {
entry:
  switch i32 %x, label %zero [ i32 1, label %one  i32 2, label %spin  i32 3, label %never ]
zero:
  ret i32 0
one:
  ret i32 1
spin:
  br label %spin
never:
  unreachable
}
