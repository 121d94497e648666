; Two kernels. One reaches recursion, a call through
; a pointer, and a function that is defined nowhere.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @render(ptr %scene, ptr %shader) "nvvm.maxntid"="128" {
  call void @trace(ptr %scene, ptr %shader, i32 4)
  call void @log(ptr %scene)
  ret void
}

define ptx_kernel void @reset(ptr %scene) {
  store i32 0, ptr %scene
  ret void
}

define void @trace(ptr %scene, ptr %shader, i32 %depth) {
entry:
  call void @shade(ptr %scene, ptr %shader)
  %deeper = icmp ne i32 %depth, 0
  br i1 %deeper, label %bounce, label %done

bounce:
  %left = sub i32 %depth, 1
  call void @trace(ptr %scene, ptr %shader, i32 %left)
  br label %done

done:
  ret void
}

define void @shade(ptr %scene, ptr %shader) {
  call void %shader(ptr %scene)
  ret void
}

define void @forgotten() {
  ret void
}

declare void @log(ptr)
