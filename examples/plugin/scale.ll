define i32 @bytes(i32 %words) {
  %bytes = mul i32 %words, 8
  ret i32 %bytes
}

define i32 @volume(i32 %width, i32 %height, i32 %depth) {
  %is_flat = icmp eq i32 %depth, 0
  br i1 %is_flat, label %flat, label %solid

flat:
  ret i32 0

solid:
  %area = mul i32 %width, %height
  %volume = mul i32 %area, %depth
  %size = call i32 @bytes(i32 %volume)
  ret i32 %size
}
