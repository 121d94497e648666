; Each work-group adds up 256 values in shared memory (LDS).
; The Kernels view has its registers and occupancy.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [256 x float] undef

define amdgpu_kernel void @block_sum(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %item
  %source = getelementptr float, ptr addrspace(1) %in, i32 %i
  %value = load float, ptr addrspace(1) %source
  %mine = getelementptr float, ptr addrspace(3) @tile, i32 %item
  store float %value, ptr addrspace(3) %mine
  br label %round

round:
  %stride = phi i32 [ 128, %entry ], [ %half, %next ]
  call void @synchronize()
  %active = icmp ult i32 %item, %stride
  br i1 %active, label %fold, label %next

fold:
  %other = getelementptr float, ptr addrspace(3) %mine, i32 %stride
  %a = load float, ptr addrspace(3) %mine
  %b = load float, ptr addrspace(3) %other
  %sum = fadd float %a, %b
  store float %sum, ptr addrspace(3) %mine
  br label %next

next:
  %half = lshr i32 %stride, 1
  %more = icmp ne i32 %half, 0
  br i1 %more, label %round, label %finish

finish:
  %leader = icmp eq i32 %item, 0
  br i1 %leader, label %write, label %done

write:
  %total = load float, ptr addrspace(3) @tile
  %target = getelementptr float, ptr addrspace(1) %out, i32 %group
  store float %total, ptr addrspace(1) %target
  br label %done

done:
  ret void
}

define internal void @synchronize() convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare void @llvm.amdgcn.s.barrier()

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
