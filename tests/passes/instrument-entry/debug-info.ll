; RUN: %irmill --passes instrument-entry %s | FileCheck %s
; CHECK: define void @f() {{.*}}!dbg [[F:![0-9]+]]
; CHECK-NEXT: call void @irmill_enter({{.*}}, !dbg [[START:![0-9]+]]
; CHECK: [[START]] = !DILocation(line: 7, scope: [[F]])
define void @f() !dbg !3 {
  ret void, !dbg !6
}
define void @irmill_enter(i8* %name) !dbg !4 {
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 7, type: !5, unit: !0, spFlags: DISPFlagDefinition)
!4 = distinct !DISubprogram(name: "irmill_enter", file: !1, line: 1, type: !5, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DISubroutineType(types: !{})
!6 = !DILocation(line: 9, scope: !3)
