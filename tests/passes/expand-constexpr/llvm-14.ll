; REQUIRES: llvm-14
; RUN: %irmill --passes expand-constexpr %s | FileCheck %s
@g = global i8 0
; CHECK: ptrtoint i8* @g
; CHECK-NEXT: icmp ult i64 %0, 9
; CHECK-NEXT: sdiv exact i64 %0, 4
; CHECK-NEXT: select i1 %1, i64 %2, i64 7
; CHECK: phi i64 [ udiv (
define i64 @f(i1 %c) {
entry:
  %sum = add i64 1, select (i1 icmp ult (i64 ptrtoint (i8* @g to i64), i64 9), i64 sdiv exact (i64 ptrtoint (i8* @g to i64), i64 4), i64 7)
  br i1 %c, label %divide, label %other
divide:
  %may_trap = phi i64 [udiv (i64 1, i64 ptrtoint (i8* @g to i64)), %entry]
  ret i64 %may_trap
other:
  ret i64 %sum
}
