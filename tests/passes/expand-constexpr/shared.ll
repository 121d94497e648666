; The folded result is a tree of 2^16 leaves, and a DAG of 33 nodes.
; RUN: %irmill --passes instsimplify,expand-constexpr %s | grep -c ' = \(add\|xor\|ptrtoint\) ' | FileCheck %s
; CHECK: {{^}}33{{$}}
@g = global i8 0
define i64 @f() {
  %x0 = ptrtoint i8* @g to i64
  %y0 = xor i64 %x0, 5
  %x1 = add i64 %x0, %y0
  %y1 = xor i64 %x1, 5
  %x2 = add i64 %x1, %y1
  %y2 = xor i64 %x2, 5
  %x3 = add i64 %x2, %y2
  %y3 = xor i64 %x3, 5
  %x4 = add i64 %x3, %y3
  %y4 = xor i64 %x4, 5
  %x5 = add i64 %x4, %y4
  %y5 = xor i64 %x5, 5
  %x6 = add i64 %x5, %y5
  %y6 = xor i64 %x6, 5
  %x7 = add i64 %x6, %y6
  %y7 = xor i64 %x7, 5
  %x8 = add i64 %x7, %y7
  %y8 = xor i64 %x8, 5
  %x9 = add i64 %x8, %y8
  %y9 = xor i64 %x9, 5
  %x10 = add i64 %x9, %y9
  %y10 = xor i64 %x10, 5
  %x11 = add i64 %x10, %y10
  %y11 = xor i64 %x11, 5
  %x12 = add i64 %x11, %y11
  %y12 = xor i64 %x12, 5
  %x13 = add i64 %x12, %y12
  %y13 = xor i64 %x13, 5
  %x14 = add i64 %x13, %y13
  %y14 = xor i64 %x14, 5
  %x15 = add i64 %x14, %y14
  %y15 = xor i64 %x15, 5
  %x16 = add i64 %x15, %y15
  ret i64 %x16
}
