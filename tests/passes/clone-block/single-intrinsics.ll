; DEFINE: %{block} =
; DEFINE: %{declined} = not %irmill %opaque --passes 'clone-block<function=f;block=%{block}>' %s 2>&1 | FileCheck %s

; REDEFINE: %{block} = entry
; RUN: %{declined} --check-prefix=SINGLE
; REDEFINE: %{block} = protector
; RUN: %{declined} --check-prefix=SINGLE
; REDEFINE: %{block} = registration
; RUN: %{declined} --check-prefix=SINGLE
; SINGLE: an intrinsic that must stay single

; REDEFINE: %{block} = suspend
; RUN: %{declined} --check-prefix=SAVE
; SAVE: llvm.coro.save is in another block

declare void @llvm.gcroot(ptr, ptr)
declare void @llvm.stackprotector(ptr, ptr)
declare void @llvm.x86.seh.ehregnode(ptr)
declare token @llvm.coro.save(ptr)
declare i8 @llvm.coro.suspend(token, i1)

define void @f() gc "shadow-stack" {
entry:
  %slot = alloca ptr
  call void @llvm.gcroot(ptr %slot, ptr null)
  br label %protector
protector:
  call void @llvm.stackprotector(ptr null, ptr %slot)
  br label %registration
registration:
  call void @llvm.x86.seh.ehregnode(ptr %slot)
  %save = call token @llvm.coro.save(ptr null)
  br label %suspend
suspend:
  %way = call i8 @llvm.coro.suspend(token %save, i1 false)
  ret void
}
