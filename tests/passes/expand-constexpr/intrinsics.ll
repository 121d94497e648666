; UNSUPPORTED: llvm-14
; RUN: %irmill --passes expand-constexpr %s | FileCheck %s
@g = global [4 x i8] zeroinitializer
@t = thread_local addrspace(1) global i32 0

; Beside an immarg, which stays, the other arguments are expanded.
; CHECK-LABEL: @immediate(
; CHECK-NEXT: [[P:%[0-9]+]] = getelementptr
; CHECK-NEXT: [[N:%[0-9]+]] = ptrtoint
; CHECK-NEXT: call void @llvm.memset.p0.i64(ptr [[P]], i8 0, i64 [[N]], i1 true)
define void @immediate() {
  call void @llvm.memset.p0.i64(ptr getelementptr (i8, ptr @g, i64 1), i8 0, i64 ptrtoint (ptr @g to i64), i1 true)
  ret void
}

; The intrinsic must name the variable itself, though an expression on that is expanded elsewhere.
; CHECK-LABEL: @local(
; CHECK-NEXT: call ptr addrspace(1) @llvm.threadlocal.address.p1(ptr addrspace(1) @t)
; CHECK-NEXT: [[C:%[0-9]+]] = addrspacecast ptr addrspace(1) @t to ptr
; CHECK-NEXT: store ptr [[C]]
define void @local() {
  %address = call ptr addrspace(1) @llvm.threadlocal.address.p1(ptr addrspace(1) @t)
  store ptr addrspacecast (ptr addrspace(1) @t to ptr), ptr addrspace(1) %address
  ret void
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1 immarg)
declare ptr addrspace(1) @llvm.threadlocal.address.p1(ptr addrspace(1))
