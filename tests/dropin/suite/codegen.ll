; RUN: llc -mtriple=x86_64-- < %s | FileCheck %s --check-prefix=X86
; RUN: llc -march=nvptx64 -mcpu sm_80 %s -o - | FileCheck %s --check-prefix=PTX
; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -global-isel -stop-after=legalizer < %s | FileCheck %s --check-prefix=MIR
; RUN: llc -mtriple=nvptx64 -mcpu=sm_1 < %s 2>&1 | FileCheck %s --check-prefix=CPU

; X86: imull
; PTX: mul.lo.s32
; MIR: G_MUL
; CPU: 'sm_1' is not a recognized processor

define i32 @product(i32 %a, i32 %b) {
  %c = mul i32 %a, %b
  ret i32 %c
}
