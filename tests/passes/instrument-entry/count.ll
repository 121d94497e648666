; RUN: %irmill --passes 'instrument-entry<count>' %s | FileCheck %s
; A caller that is not instrumented must not be allowed to drop the call.
; RUN: %irmill --passes 'instrument-entry<count;match=pure>,default<O2>' %s | FileCheck %s --check-prefix=KEPT

; CHECK: @irmill_count_pure = weak global i64 0, align 8
; CHECK: @"irmill_count_a$2Eb" = weak global i64 0, align 8
@irmill_count_pure = external global i64
$a.b = comdat any

; CHECK-LABEL: define i32 @pure(
; CHECK-NEXT: atomicrmw add {{.*}} @irmill_count_pure, i64 1 monotonic
define i32 @pure() noinline readnone nounwind willreturn {
  ret i32 1
}
define linkonce_odr void @a.b() noinline readnone nounwind willreturn comdat {
  %unused = call i32 @pure() readnone
  ret void
}

; KEPT: call {{.*}}i32 @pure(
; KEPT-LABEL: define void @top(
; KEPT-NEXT: call {{.*}}void @a.b(
define void @top() {
  call void @a.b() readnone
  ret void
}
