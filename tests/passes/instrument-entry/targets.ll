; RUN: %irmill --triple amdgcn-amd-amdhsa --passes 'instrument-entry,instrument-entry<count>' %s | FileCheck %s --check-prefix=AMDGPU --implicit-check-not=amdgpu-no-
; RUN: %irmill --triple amdgcn-amd-amdhsa --cpu gfx900 --passes 'instrument-entry,instrument-entry<count>' --emit asm %s | FileCheck %s --check-prefix=GCN
; RUN: %irmill --triple nvptx64-nvidia-cuda --cpu sm_70 --passes 'instrument-entry,instrument-entry<count>' --emit asm %s | FileCheck %s --check-prefix=PTX
; RUN: %irmill --triple avr --data-layout e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8 --passes instrument-entry %s | FileCheck %s --check-prefix=AVR
; AMDGPU: @irmill_name = private unnamed_addr addrspace(4) constant
; AMDGPU: @irmill_count_f = weak addrspace(1) global i64 0
; AMDGPU: call void @irmill_enter({{.*}} addrspacecast
; GCN: global_atomic_add_x2
; PTX: .weak .global .align 8 .u64 irmill_count_f
; PTX: {{atom|red}}{{.*}}.global.add.u64
; AVR: call addrspace(1) void @irmill_enter(
define void @f() "amdgpu-no-workitem-id-x" {
  ret void
}
