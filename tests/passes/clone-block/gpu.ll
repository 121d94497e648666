; RUN: %irmill --triple amdgcn-amd-amdhsa --passes 'clone-block<function=f;block=meet>' %s | FileCheck %s
; RUN: %irmill --triple nvptx64-nvidia-cuda --passes 'clone-block<function=f;block=meet>' %s | FileCheck %s
; RUN: %irmill --triple nvptx64-nvidia-cuda --emit asm --passes 'clone-block<function=f;block=meet>' %s | FileCheck %s --check-prefix=PTX
; RUN: not %irmill --passes 'clone-block<function=f;block=meet;pred=side>' %s 2>&1 | FileCheck %s --check-prefix=EDGE

; CHECK: @irmill_clone_f_meet = weak addrspace(1) externally_initialized global i32 0
; CHECK: load i32, {{.*}}addrspace(1){{.*}} @irmill_clone_f_meet
; CHECK-COUNT-2: call void @barrier()
; PTX: .weak .global {{.*}} irmill_clone_f_meet
; EDGE: it has a convergent call
declare void @barrier() convergent

define void @f(i1 %c) convergent {
entry:
  br i1 %c, label %side, label %meet
side:
  br label %meet
meet:
  call void @barrier()
  ret void
}
