; REQUIRES: llvm-19-or-later
; RUN: %irmill --passes sroa,expand-constexpr %s | FileCheck %s
@g = global [8 x i8] zeroinitializer
; CHECK: ptrtoint ptr @g
; CHECK-NEXT: add nuw nsw i64
; CHECK-NEXT: sub nuw i64 9,
; CHECK-NEXT: getelementptr nusw nuw i8, ptr @g, i64 %
define ptr @f() {
  ret ptr getelementptr nusw nuw (i8, ptr @g, i64 sub nuw (i64 9, i64 add nuw nsw (i64 ptrtoint (ptr @g to i64), i64 1)))
}
