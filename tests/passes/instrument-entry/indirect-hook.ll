; RUN: %irmill --passes instrument-entry %s 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING <%t
; WARNING: warning: {{.*}}the hook @irmill_enter makes an indirect call
@sink = global void ()* @target
define void @irmill_enter(i8* %name) {
  %function = load void ()*, void ()** @sink
  call void %function()
  ret void
}
; CHECK-LABEL: define void @target(
; CHECK-NEXT: ret void
define void @target() {
  ret void
}
