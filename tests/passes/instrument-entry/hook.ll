; RUN: %irmill %opaque --passes instrument-entry,instrument-entry %s | FileCheck %s
; RUN: %irmill %opaque --passes 'instrument-entry,always-inline,function(check-allocas)' --emit none %s 2>&1 | count 0
; RUN: %irmill %opaque --passes 'instrument-entry<hook=other;match=la[t]*>' %s | FileCheck %s --check-prefix=MATCH --implicit-check-not=@other
; RUN: %irmill %opaque --passes 'instrument-entry<match=absent>' --emit none %s 2>&1 | FileCheck %s --check-prefix=NONE
; NONE: warning: instrument-entry found no function that matches 'absent'

; CHECK: @irmill_name = private unnamed_addr constant [5 x i8] c"late\00"
; CHECK: c"@0\00"
declare void @use(ptr)

; CHECK-LABEL: define void @late(
; CHECK-NEXT: %first = alloca i32
; CHECK-NEXT: %second = alloca i64
; CHECK-NEXT: call fastcc void @irmill_enter(ptr @irmill_name)
; CHECK-NEXT: call void @use(ptr %first)
; CHECK-NEXT: %sized = alloca i8, i32 %n
; CHECK-NEXT: %arguments = alloca inalloca i32
; MATCH-LABEL: define void @late(
; MATCH: call void @other(
; MATCH: declare void @other(ptr)
define void @late(i32 %n) {
  %first = alloca i32
  call void @use(ptr %first)
  %sized = alloca i8, i32 %n
  %arguments = alloca inalloca i32
  %second = alloca i64
  call void @use(ptr %second)
  ret void
}

; CHECK-LABEL: define internal void @0(
; CHECK-NEXT: call fastcc void @irmill_enter(
; CHECK-NEXT: ret void
define internal void @0() {
  ret void
}

; CHECK-LABEL: define void @bare(
; CHECK-NOT: call fastcc
; CHECK-LABEL: define void @callback(
; CHECK-NEXT: ret void
define void @bare() naked {
  unreachable
}
define available_externally void @copy() {
  ret void
}
define fastcc void @irmill_enter(ptr %name) alwaysinline {
  %none = icmp eq ptr %name, null
  br i1 %none, label %skip, label %log
log:
  call void @helper()
  br label %skip
skip:
  ret void
}
define void @helper() {
  call void @use(ptr @callback)
  ret void
}
define void @callback() {
  ret void
}
