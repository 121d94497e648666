; One instruction here is more than the NVPTX back end
; can take. A reduction finds out which.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @clear(ptr %out) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr float, ptr %out, i32 %i
  store float 0.0, ptr %at
  ret void
}

define ptx_kernel void @wave(ptr %out, double %step, i32 %n) {
entry:
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %work, label %done

work:
  %position = uitofp i32 %i to double
  %angle = fmul double %position, %step
  %height = call double @llvm.sin.f64(double %angle)
  %raised = fadd double %height, 1.0
  %at = getelementptr double, ptr %out, i32 %i
  store double %raised, ptr %at
  br label %done

done:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare double @llvm.sin.f64(double)
