; y[i] = a * x[i] + y[i] with one thread for each element, for NVIDIA GPUs.
; As a front end leaves it: the index sits on the stack, and the helper is still a call.
target triple = "nvptx64-nvidia-cuda"

define internal i32 @thread_index() {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %size
  %index = add i32 %first, %thread
  ret i32 %index
}

define ptx_kernel void @saxpy(i32 %n, float %a, ptr noalias %x, ptr noalias %y) {
entry:
  %slot = alloca i32
  %index = call i32 @thread_index()
  store i32 %index, ptr %slot
  %inside = icmp ult i32 %index, %n
  br i1 %inside, label %work, label %done

work:
  %i = load i32, ptr %slot
  %x.at = getelementptr inbounds float, ptr %x, i32 %i
  %y.at = getelementptr inbounds float, ptr %y, i32 %i
  %x.i = load float, ptr %x.at
  %y.i = load float, ptr %y.at
  %product = fmul contract float %a, %x.i
  %sum = fadd contract float %product, %y.i
  store float %sum, ptr %y.at
  br label %done

done:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
