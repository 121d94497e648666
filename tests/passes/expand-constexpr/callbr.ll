; UNSUPPORTED: llvm-14
; RUN: %irmill --passes expand-constexpr %s | FileCheck %s
@g = global i8 0
; CHECK: [[A:%[0-9]+]] = ptrtoint ptr @g to i64
; CHECK-NEXT: callbr void asm "", "i,!i"(i64 ptrtoint (
; CHECK: phi i64 [ [[A]], %entry ], [ 0, %plain ]
define i64 @f() {
entry:
  callbr void asm "", "i,!i"(i64 ptrtoint (ptr @g to i64)) to label %plain [label %end]
plain:
  br label %end
end:
  %value = phi i64 [ptrtoint (ptr @g to i64), %entry], [0, %plain]
  ret i64 %value
}
