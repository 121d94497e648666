; RUN: %irmill --passes 'list-functions,function(check-cfg)' --emit none --json %s | FileCheck %s
; CHECK: "functions":[{"name":"_Z3addii","demangled":"add(int, int)"},{"name":"@1"},{"name":"f"},{"name":"@2"}]
; CHECK-SAME: "function":"@1"
; CHECK-SAME: "function":"@2"
@0 = global i8 0
declare void @declared()
define void @_Z3addii() {
  ret void
}
define void @1() {
  ret void
}
define void @f() {
  ret void
}
define void @2() {
  ret void
}
