; llc -mtriple=x86_64-unknown-linux-gnu -o - x86-selection-slow.ll
; Each block takes instruction selection over a second, so a short time limit always ends in that pass.

define void @copy([40000 x i8]* %to, [40000 x i8]* %from, i1* %stop) {
copy0:
  %v0 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v0, [40000 x i8]* %to
  %stop0 = load volatile i1, i1* %stop
  br i1 %stop0, label %done, label %copy1

copy1:
  %v1 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v1, [40000 x i8]* %to
  %stop1 = load volatile i1, i1* %stop
  br i1 %stop1, label %done, label %copy2

copy2:
  %v2 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v2, [40000 x i8]* %to
  %stop2 = load volatile i1, i1* %stop
  br i1 %stop2, label %done, label %copy3

copy3:
  %v3 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v3, [40000 x i8]* %to
  %stop3 = load volatile i1, i1* %stop
  br i1 %stop3, label %done, label %copy4

copy4:
  %v4 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v4, [40000 x i8]* %to
  %stop4 = load volatile i1, i1* %stop
  br i1 %stop4, label %done, label %copy5

copy5:
  %v5 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v5, [40000 x i8]* %to
  %stop5 = load volatile i1, i1* %stop
  br i1 %stop5, label %done, label %copy6

copy6:
  %v6 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v6, [40000 x i8]* %to
  %stop6 = load volatile i1, i1* %stop
  br i1 %stop6, label %done, label %copy7

copy7:
  %v7 = load [40000 x i8], [40000 x i8]* %from
  store [40000 x i8] %v7, [40000 x i8]* %to
  br label %done

done:
  ret void
}
