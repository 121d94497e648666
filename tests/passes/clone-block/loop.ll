; RUN: %irmill --passes 'clone-block<function=f;block=loop>' %s | FileCheck %s --check-prefix=FLAG
; RUN: %irmill --passes 'clone-block<function=f;block=loop;pred=entry>' %s | FileCheck %s --check-prefix=PEEL
; RUN: %irmill --passes 'clone-block<function=slots;block=0>' %s | FileCheck %s --check-prefix=ENTRY
; RUN: not %irmill --passes 'clone-block<function=f;block=lop>' %s 2>&1 | FileCheck %s --check-prefix=TYPO
; RUN: not %irmill --passes 'clone-block<function=f;block=loop;pred=exit>' %s 2>&1 | FileCheck %s --check-prefix=PRED
; RUN: not %irmill --passes 'clone-block<function=once;block=0>' %s 2>&1 | FileCheck %s --check-prefix=ONCE

; FLAG: @irmill_clone_f_loop = weak externally_initialized global i32 0
; FLAG: %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ %next.clone, %loop.clone ]
; FLAG: br i1 %clone.chosen, label %loop.clone, label %loop
; FLAG: %next.clone = add nsw i32 %i, 1
; FLAG-NEXT: dbg{{.}}value({{.*}}i32 %next.clone,
; FLAG: %next.merged = phi i32 [ %next, %loop ], [ %next.clone, %loop.clone ]
; FLAG-NEXT: dbg{{.}}value({{.*}}i32 %next.merged,
; FLAG-NEXT: ret i32 %next.merged
; PEEL: br label %loop.clone
; PEEL: %i = phi i32 [ %next, %loop ], [ %next.clone, %loop.clone ]
; PEEL: %next.clone = add nsw i32 %i.clone, 1
; TYPO: 'f' has no block 'lop'
; TYPO: did you mean 'loop'?
; PRED: pred is not one of its predecessors
define i32 @f(i32 %n) !dbg !3 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  call void @llvm.dbg.value(metadata i32 %next, metadata !4, metadata !DIExpression()), !dbg !5
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  call void @llvm.dbg.value(metadata i32 %next, metadata !4, metadata !DIExpression()), !dbg !5
  ret i32 %next
}

; ENTRY-LABEL: @slots(
; ENTRY-NEXT: %a = alloca
; ENTRY-NEXT: %b = alloca
; ENTRY-NEXT: load {{.*}} @irmill_clone_slots_0
; ENTRY-COUNT-2: store {{.*}} %a, {{.*}} %b
define void @slots() {
  %a = alloca i32
  %b = alloca i32*
  store i32* %a, i32** %b
  ret void
}

; ONCE: cannot clone block '0': it has a noduplicate call
define void @once() {
  call void @slots() noduplicate
  ret void
}

declare void @llvm.dbg.value(metadata, metadata, metadata)

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: "/")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 1, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "next", scope: !3)
!5 = !DILocation(line: 2, scope: !3)
