; RUN: %irmill --passes check-allocas --emit none %s 2>&1 | FileCheck %s --implicit-check-not=warning:
; CHECK: warning: {{.*}}alloca %late has a fixed size but is not static, because it is in block %next
; CHECK: warning: {{.*}}an unnamed alloca has a fixed size
define void @f(i32 %n) {
  %static = alloca i32
  store i32 0, i32* %static
  %also_static = alloca i32
  br label %next
next:
  %late = alloca [4 x i32]
  %sized = alloca i8, i32 %n
  %arguments = alloca inalloca i32
  %1 = alloca i8, i32 4
  ret void
}
