; The addresses below are constant expressions,
; which some back ends and tools cannot take.

@table = global [16 x i32] zeroinitializer

define i64 @mark() {
  store i32 1, ptr getelementptr inbounds (i8, ptr @table, i64 12)
  ret i64 add (i64 ptrtoint (ptr @table to i64), i64 64)
}
