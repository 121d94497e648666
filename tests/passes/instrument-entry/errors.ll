; RUN: not %irmill --passes 'instrument-entry<hook=variable>' %s 2>&1 | FileCheck %s -DWHY='@variable as its hook: it is not a function'
; RUN: not %irmill --passes 'instrument-entry<hook=f>' %s 2>&1 | FileCheck %s -DWHY='must take one pointer and return void'
; RUN: not %irmill --passes 'instrument-entry<hook=kernel>' %s 2>&1 | FileCheck %s -DWHY='cannot be called'
; RUN: not %irmill --passes 'instrument-entry<hook=llvm.trap>' %s 2>&1 | FileCheck %s -DWHY=reserved
; RUN: not %irmill --passes 'instrument-entry<hook=h;count>' %s 2>&1 | FileCheck %s -DWHY='takes either'
; RUN: not %irmill --passes 'instrument-entry<count>' %s 2>&1 | FileCheck %s -DWHY='cannot count in @irmill_count_f'
; CHECK: error: {{.*}}[[WHY]]
@variable = global i32 0
@irmill_count_f = global i8 0
declare amdgpu_kernel void @kernel(i8*)
define void @f() {
  ret void
}
