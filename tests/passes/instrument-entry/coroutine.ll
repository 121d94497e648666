; REQUIRES: llvm-22
; A coroutine is entered once, however often it is resumed: after the split only its ramp calls the hook.
; RUN: %irmill --passes 'instrument-entry,coro-early,cgscc(coro-split),coro-cleanup' %s | FileCheck %s

; CHECK-LABEL: define {{.*}} @f(
; CHECK: call void @irmill_enter(
; CHECK: call ptr @malloc(
; CHECK-LABEL: define {{.*}} @f.resume(
; CHECK-NOT: call void @irmill_enter(
; CHECK: call void @use(
; CHECK-NOT: call void @irmill_enter(
define ptr @f() presplitcoroutine {
entry:
  %slot = alloca i32
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %end [i8 0, label %resumed]
resumed:
  call void @use(ptr %slot)
  br label %end
end:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

declare token @llvm.coro.id(i32, ptr, ptr, ptr)
declare i64 @llvm.coro.size.i64()
declare ptr @llvm.coro.begin(token, ptr)
declare i8 @llvm.coro.suspend(token, i1)
declare void @llvm.coro.end(ptr, i1, token)
declare ptr @malloc(i64)
declare void @use(ptr)
