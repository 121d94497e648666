; RUN: not %irmill --passes 'clone-block<function=tokens;block=entry>' %s 2>&1 | FileCheck %s --check-prefix=ESCAPES
; RUN: %irmill --passes 'clone-block<function=tokens;block=local>' %s | FileCheck %s --check-prefix=LOCAL
; RUN: %irmill --passes 'clone-block<function=jumps;block=target>' %s | FileCheck %s --check-prefix=ADDRESS
; RUN: not %irmill --passes 'clone-block<function=jumps;block=target;pred=entry>' %s 2>&1 | FileCheck %s --check-prefix=EDGE

; ADDRESS: @table = global {{.*}} blockaddress(@jumps, %target.choose)
@table = global i8* blockaddress(@jumps, %target)
declare token @llvm.coro.save(i8*)
declare i8 @llvm.coro.suspend(token, i1)
declare i1 @llvm.coro.alloc(token)

; ESCAPES: tokens cannot pass through a phi
; LOCAL: %near.clone = call token
; LOCAL-NEXT: @llvm.coro.suspend(token %near.clone,
; LOCAL-NEXT: @llvm.coro.alloc(token %far)
define void @tokens() {
entry:
  %far = call token @llvm.coro.save(i8* null)
  br label %local
local:
  %near = call token @llvm.coro.save(i8* null)
  %a = call i8 @llvm.coro.suspend(token %near, i1 false)
  %b = call i1 @llvm.coro.alloc(token %far)
  ret void
}

; ADDRESS: indirectbr {{.*}} [label %target.choose]
; ADDRESS: br i1 %clone.chosen, label %target.clone, label %target
; EDGE: pred ends in indirectbr or callbr
define void @jumps(i8* %to) {
entry:
  indirectbr i8* %to, [label %target]
target:
  ret void
}
