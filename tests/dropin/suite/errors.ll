; RUN: not llc -mtriple=x86_64-- -filetype=obj %s -o %t.o 2>&1 | FileCheck %s
; RUN: not ls %t.o

; CHECK: <inline asm>:1:2: error: invalid instruction mnemonic 'nonsense'

define void @f() {
  call void asm "nonsense", ""()
  ret void
}
