; RUN: %irmill --passes 'clone-block<function=itanium;block=pad>' %s | FileCheck %s --check-prefix=PAD
; RUN: %irmill --passes 'clone-block<function=itanium;block=pad;pred=second>' %s | FileCheck %s --check-prefix=EDGE
; RUN: %irmill --passes 'clone-block<function=itanium;block=second>' %s | FileCheck %s --check-prefix=INVOKE
; RUN: %irmill --passes 'clone-block<function=funclets;block=handler>' %s | FileCheck %s --check-prefix=FUNCLET
; RUN: not %irmill --passes 'clone-block<function=funclets;block=handler;pred=dispatch>' %s 2>&1 | FileCheck %s --check-prefix=SINGLE
; RUN: not %irmill --passes 'clone-block<function=funclets;block=dispatch>' %s 2>&1 | FileCheck %s --check-prefix=SWITCH
declare i32 @__gxx_personality_v0(...)
declare i32 @__CxxFrameHandler3(...)
declare i32 @may_throw()

; PAD: pad.choose:
; PAD-NEXT: %caught = landingpad
; PAD: br i1 %clone.chosen, label %pad.clone, label %pad
; PAD-NOT: landingpad
; PAD: pad.clone:
; PAD-NEXT: resume {{.*}} %caught

; EDGE: to label %second unwind label %pad{{$}}
; EDGE: to label %done unwind label %pad.clone
; EDGE: %caught.clone = landingpad
; EDGE: resume {{.*}} %caught.clone

; INVOKE: %b.clone = invoke i32 @may_throw()
; INVOKE-NEXT: to label %done unwind label %pad
; INVOKE: done:
; INVOKE-NEXT: %b.merged = phi i32 {{.*}}[ %b.clone, %second.clone ]
; INVOKE-NEXT: ret i32 %b.merged
define i32 @itanium() personality i32 (...)* @__gxx_personality_v0 {
entry:
  %a = invoke i32 @may_throw() to label %second unwind label %pad
second:
  %b = invoke i32 @may_throw() to label %done unwind label %pad
pad:
  %caught = landingpad {i8*, i32} cleanup
  resume {i8*, i32} %caught
done:
  ret i32 %b
}

; FUNCLET: catchswitch within none [label %handler.choose]
; FUNCLET: handler.choose:
; FUNCLET-NEXT: %pad = catchpad
; FUNCLET: handler.clone:
; FUNCLET-NEXT: call i32 @may_throw() [ "funclet"(token %pad) ]
; FUNCLET-NEXT: catchret from %pad
; SINGLE: it starts a funclet
; SWITCH: it is a catchswitch
define void @funclets() personality i32 (...)* @__CxxFrameHandler3 {
entry:
  %a = invoke i32 @may_throw() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch []
  %b = call i32 @may_throw() ["funclet"(token %pad)]
  catchret from %pad to label %done
done:
  ret void
}
