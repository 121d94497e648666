; Registers that reach the machine code by name: through calling conventions, and in inline assembly as
; tuples, as parts of a tuple, and from the far end of the register file.
target triple = "amdgcn-amd-amdhsa"

declare <32 x float> @wide(<32 x float>, i64 inreg)

define void @nothing() {
  ret void
}

; More values live across the calls than the caller-saved registers hold.
define <32 x float> @across_calls(<32 x float> %a, ptr addrspace(1) %more, ptr %next) {
  %b = load volatile <32 x float>, ptr addrspace(1) %more
  %c = load volatile <32 x float>, ptr addrspace(1) %more
  %d = call <32 x float> @wide(<32 x float> %a, i64 inreg 7)
  call void %next()
  %ab = fadd <32 x float> %a, %b
  %cd = fmul <32 x float> %c, %d
  %sum = fsub <32 x float> %ab, %cd
  ret <32 x float> %sum
}

define i32 @parts_of_tuples(i32 %count) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %tuple = call <4 x i32> asm sideeffect "; writes $0", "={v[252:255]}"()
  %part = extractelement <4 x i32> %tuple, i32 2
  call void asm sideeffect "; reads $0 and $1", "{v254},{s[96:97]}"(i32 %part, i64 1)
  call void @nothing()
  %next = add i32 %i, %part
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done

done:
  ret i32 %next
}

define amdgpu_kernel void @unused_results(ptr addrspace(1) %out) {
  %unused = call i32 asm sideeffect "; writes $0", "={v255}"()
  %kept = call i32 @parts_of_tuples(i32 9)
  store i32 %kept, ptr addrspace(1) %out
  ret void
}

define half @last_register(half %x) {
  %y = call half asm sideeffect "; writes $0", "={v255},v"(half %x)
  ret half %y
}
