; Each function calls @on_entry with its name.
; Try instrument-entry<count>, or <match=area>.

define i32 @area(i32 %width, i32 %height) {
  %area = mul i32 %width, %height
  ret i32 %area
}

define i32 @volume(i32 %width, i32 %height, i32 %depth) {
  %base = call i32 @area(i32 %width, i32 %height)
  %volume = mul i32 %base, %depth
  ret i32 %volume
}
