; RUN: %irmill %opaque --passes expand-constexpr %s | FileCheck %s
@g = global [8 x [8 x i32]] zeroinitializer
@h = global i32 0

; CHECK-LABEL: @nested(
; CHECK-NEXT: [[A:%[0-9]+]] = getelementptr inbounds [8 x [8 x i32]], ptr @g, i64 0, i64 1
; CHECK-NEXT: [[B:%[0-9]+]] = ptrtoint ptr @h to i64
; CHECK-NEXT: [[C:%[0-9]+]] = getelementptr i16, ptr [[A]], i64 [[B]]
; CHECK-NEXT: store i64 1, ptr [[C]]
; CHECK-NEXT: store i64 [[B]], ptr @g
define void @nested() {
  store i64 1, ptr getelementptr (i16, ptr getelementptr inbounds ([8 x [8 x i32]], ptr @g, i64 0, i64 1), i64 ptrtoint (ptr @h to i64))
  store i64 ptrtoint (ptr @h to i64), ptr @g
  ret void
}

; CHECK-LABEL: @repeated_edges(
; CHECK: [[A:%[0-9]+]] = ptrtoint ptr @h to i64
; CHECK-NEXT: [[B:%[0-9]+]] = add nsw i64 [[A]], 1
; CHECK-NEXT: switch
; CHECK: phi i64 [ [[B]], %entry ], [ [[B]], %entry ]
define i64 @repeated_edges(i32 %n) {
entry:
  switch i32 %n, label %end [i32 1, label %end]
end:
  %value = phi i64 [add nsw (i64 ptrtoint (ptr @h to i64), i64 1), %entry], [add nsw (i64 ptrtoint (ptr @h to i64), i64 1), %entry]
  ret i64 %value
}

; CHECK-LABEL: @aggregates(
; CHECK-NEXT: [[A:%[0-9]+]] = ptrtoint ptr @h to i64
; CHECK-NEXT: [[B:%[0-9]+]] = insertelement <2 x i64> <i64 3, i64 poison>, i64 [[A]], i32 1
; CHECK-NEXT: [[C:%[0-9]+]] = insertvalue [1 x <2 x i64>] poison, <2 x i64> [[B]], 0
; CHECK-NEXT: [[D:%[0-9]+]] = insertvalue { ptr, [1 x <2 x i64>] } { ptr @g, [1 x <2 x i64>] poison }, [1 x <2 x i64>] [[C]], 1
; CHECK-NEXT: ret {{.*}} [[D]]
define {ptr, [1 x <2 x i64>]} @aggregates() {
  ret {ptr, [1 x <2 x i64>]} {ptr @g, [1 x <2 x i64>] [<2 x i64> <i64 3, i64 ptrtoint (ptr @h to i64)>]}
}

; CHECK-LABEL: @splats(
; CHECK-NEXT: store <vscale x 2 x i64> {{splat|shufflevector}}
; CHECK: shufflevector <vscale x 2 x i64> %
define <vscale x 2 x i64> @splats() {
  store <vscale x 2 x i64> shufflevector (<vscale x 2 x i64> insertelement (<vscale x 2 x i64> poison, i64 1, i32 0), <vscale x 2 x i64> poison, <vscale x 2 x i32> zeroinitializer), ptr @g
  ret <vscale x 2 x i64> shufflevector (<vscale x 2 x i64> insertelement (<vscale x 2 x i64> poison, i64 ptrtoint (ptr @h to i64), i32 0), <vscale x 2 x i64> poison, <vscale x 2 x i32> zeroinitializer)
}
