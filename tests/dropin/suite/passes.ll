; RUN: opt -passes=instsimplify -S < %s | FileCheck %s
; RUN: opt -O2 %s -o %t.bc && opt -S %t.bc | FileCheck %s
; RUN: opt -p 'print<domtree>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=TREE
; RUN: opt -passes=inline -pass-remarks=inline -disable-output %s 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: not opt -passes=no-such-pass %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN
; RUN: not --crash opt -passes='function(trigger-crash-function)' -disable-output %s

; CHECK: ret i32 %x
; TREE: DominatorTree for function: same
; REMARK: remark: <unknown>:0:0: 'same' inlined into 'caller'
; UNKNOWN: opt: unknown pass name 'no-such-pass'

define i32 @same(i32 %x) {
  %y = add i32 %x, 0
  ret i32 %y
}

define i32 @caller(i32 %x) {
  %y = call i32 @same(i32 %x)
  ret i32 %y
}
