; RUN: %irmill --passes list-kernels --emit none --json %s | FileCheck %s
; CHECK: "name":"p","marked_by":"ptx_kernel","launch_bounds":{"max_threads":[8,8,1],"max_registers":32}
; CHECK-SAME: "name":"a","marked_by":"amdgpu_kernel","launch_bounds":{"flat_work_group_size":[1,256],"waves_per_eu":[2]}
; CHECK-SAME: "name":"s","marked_by":"spir_kernel","launch_bounds":{"required_threads":[64,2,1]},"reaches":["@0"],"recursion":["@0"]
; CHECK-SAME: "unreached_functions":["in_table"]
@table = global void ()* @in_table
define ptx_kernel void @p() "nvvm.maxntid"="8,8" "nvvm.maxnreg"="32" {
  ret void
}
define amdgpu_kernel void @a() "amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="2" {
  ret void
}
define spir_kernel void @s() !reqd_work_group_size !{i32 64, i32 2, i32 1} {
  call void @0()
  ret void
}
define void @0() {
  call void @0()
  ret void
}
define void @in_table() {
  ret void
}
