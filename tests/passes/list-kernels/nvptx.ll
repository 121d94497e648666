; RUN: %irmill --passes list-kernels --emit none --json %s | FileCheck %s
; CHECK: "kernels":[{"name":"kernel","marked_by":"nvvm.annotations",
; CHECK-SAME: "launch_bounds":{"max_threads":[256,1,1],"required_threads":[1,4,1],"min_blocks":2},
; CHECK-SAME: "reaches":["even","dispatch","odd"],"recursion":["even","odd"],
; CHECK-SAME: "indirect_calls":["dispatch"],"undefined_callees":["missing"],
; CHECK-SAME: "calls":[{"caller":"kernel","callee":"even"},{"caller":"kernel","callee":"dispatch"},
; CHECK-SAME: {"caller":"odd","callee":"even"}]}],"unreached_functions":["not_inlined"]
target triple = "nvptx64-nvidia-cuda"
@table = global void ()* @in_table
@other_name = alias void (), void ()* @even
declare void @missing()
declare void @llvm.donothing()

define void @kernel(void ()* %function) {
  call void @other_name()
  call void @even()
  call void bitcast (void (void ()*)* @dispatch to void (i8*)*)(i8* null)
  call void @llvm.donothing()
  ret void
}
define void @even() {
  call void @odd()
  call void asm "", ""()
  ret void
}
define void @odd() {
  call void @even()
  ret void
}
define void @dispatch(void ()* %function) {
  call void %function()
  call void @missing()
  ret void
}
define void @in_table() {
  ret void
}
define void @not_inlined() noinline {
  ret void
}

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void (void ()*)* @kernel, !"kernel", i32 1, !"maxntidx", i32 256}
!1 = !{void (void ()*)* @kernel, !"reqntidy", i32 4, !"minctasm", i32 2}
!2 = !{void ()* @not_inlined, !"kernel", i32 0}
