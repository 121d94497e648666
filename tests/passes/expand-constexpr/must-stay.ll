; RUN: %irmill --passes expand-constexpr %s | FileCheck %s
@g = global [4 x i8] zeroinitializer
declare i32 @__gxx_personality_v0(...)
declare i32 @__CxxFrameHandler3(...)
declare i32 @llvm.eh.typeid.for(i8*)
declare void @may_throw()

; CHECK-LABEL: @itanium(
; CHECK: alloca i8, i64 ptrtoint (
; CHECK-NEXT: call void asm "", "i"(i64 ptrtoint (
; CHECK-NEXT: [[A:%[0-9]+]] = ptrtoint
; CHECK-NEXT: invoke void @may_throw() [ "deopt"(i64 [[A]]) ]
; CHECK: phi i64 [ [[A]], %entry ]
; CHECK-NEXT: landingpad
; CHECK-NEXT: catch {{.*}} getelementptr
; CHECK-NEXT: call i32 @llvm.eh.typeid.for{{.*}} getelementptr
define void @itanium() personality i32 (...)* @__gxx_personality_v0 {
entry:
  %buffer = alloca i8, i64 ptrtoint ([4 x i8]* @g to i64)
  call void asm "", "i"(i64 ptrtoint ([4 x i8]* @g to i64))
  invoke void @may_throw() ["deopt"(i64 ptrtoint ([4 x i8]* @g to i64))] to label %done unwind label %pad
pad:
  %value = phi i64 [ptrtoint ([4 x i8]* @g to i64), %entry]
  %caught = landingpad {i8*, i32} catch i8* getelementptr ([4 x i8], [4 x i8]* @g, i64 0, i64 1)
  %id = call i32 @llvm.eh.typeid.for(i8* getelementptr ([4 x i8], [4 x i8]* @g, i64 0, i64 1))
  br label %done
done:
  ret void
}

; Nothing may stand before a catchswitch.
; CHECK-LABEL: @funclets(
; CHECK: [[A:%[0-9]+]] = ptrtoint
; CHECK-NEXT: invoke
; CHECK: phi i64 [ [[A]], %dispatch ]
; CHECK-NEXT: catchpad within %switch [i64 ptrtoint (
define void @funclets() personality i32 (...)* @__CxxFrameHandler3 {
  invoke void @may_throw() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %value = phi i64 [ptrtoint ([4 x i8]* @g to i64), %dispatch]
  %pad = catchpad within %switch [i64 ptrtoint ([4 x i8]* @g to i64)]
  catchret from %pad to label %done
done:
  ret void
}
