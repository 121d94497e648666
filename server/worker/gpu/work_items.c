#include "server/worker/gpu/work_items.h"

#include "passes/ir.h"
#include "server/worker/gpu/device.h"
#include "server/worker/report/events.h"

/* Of hidden_global_offset_x, counted in the three offsets' own 8 bytes. */
enum { OLD_PLACE = 0, NEW_PLACE = 5 };

/* Typed pointers, which every LLVM reads. libclc's barrier lacks the second fence, so that a wave could go on
 * with stale lines in its cache. */
#define DEFINITIONS                                                                                          \
    "declare i8 addrspace(4)* @llvm.amdgcn.dispatch.ptr()\n"                                                 \
    "declare i8 addrspace(4)* @llvm.amdgcn.implicitarg.ptr()\n"                                              \
    "declare void @llvm.amdgcn.s.barrier()\n"                                                                \
    "declare i64 @_Z12get_group_idj(i32)\n"                                                                  \
    "declare i64 @_Z12get_local_idj(i32)\n"                                                                  \
    "declare i64 @_Z14get_local_sizej(i32)\n"                                                                \
    "define i32 @_Z12get_work_dimv() nounwind {\n"                                                           \
    "  %%packet = call i8 addrspace(4)* @llvm.amdgcn.dispatch.ptr()\n"                                       \
    "  %%fields = bitcast i8 addrspace(4)* %%packet to i16 addrspace(4)*\n"                                  \
    "  %%place = getelementptr inbounds i16, i16 addrspace(4)* %%fields, i64 1\n"                            \
    "  %%setup = load i16, i16 addrspace(4)* %%place, align 2\n"                                             \
    "  %%dimensions = and i16 %%setup, 3\n"                                                                  \
    "  %%wide = zext i16 %%dimensions to i32\n"                                                              \
    "  ret i32 %%wide\n"                                                                                     \
    "}\n"                                                                                                    \
    "define i64 @_Z17get_global_offsetj(i32 %%axis) nounwind {\n"                                            \
    "  %%exists = icmp ult i32 %%axis, 3\n"                                                                  \
    "  br i1 %%exists, label %%read, label %%none\n"                                                         \
    "read:\n"                                                                                                \
    "  %%hidden = call i8 addrspace(4)* @llvm.amdgcn.implicitarg.ptr()\n"                                    \
    "  %%fields = bitcast i8 addrspace(4)* %%hidden to i64 addrspace(4)*\n"                                  \
    "  %%index = add nuw nsw i32 %%axis, %d\n"                                                               \
    "  %%place = getelementptr inbounds i64, i64 addrspace(4)* %%fields, i32 %%index\n"                      \
    "  %%offset = load i64, i64 addrspace(4)* %%place, align 8\n"                                            \
    "  ret i64 %%offset\n"                                                                                   \
    "none:\n"                                                                                                \
    "  ret i64 0\n"                                                                                          \
    "}\n"                                                                                                    \
    "define i64 @_Z13get_global_idj(i32 %%axis) nounwind {\n"                                                \
    "  %%group = call i64 @_Z12get_group_idj(i32 %%axis)\n"                                                  \
    "  %%size = call i64 @_Z14get_local_sizej(i32 %%axis)\n"                                                 \
    "  %%local = call i64 @_Z12get_local_idj(i32 %%axis)\n"                                                  \
    "  %%offset = call i64 @_Z17get_global_offsetj(i32 %%axis)\n"                                            \
    "  %%first = mul i64 %%group, %%size\n"                                                                  \
    "  %%own = add i64 %%first, %%local\n"                                                                   \
    "  %%id = add i64 %%own, %%offset\n"                                                                     \
    "  ret i64 %%id\n"                                                                                       \
    "}\n"                                                                                                    \
    "define void @_Z7barrierj(i32 %%flags) convergent nounwind {\n"                                          \
    "  fence syncscope(\"workgroup\") release\n"                                                             \
    "  call void @llvm.amdgcn.s.barrier()\n"                                                                 \
    "  fence syncscope(\"workgroup\") acquire\n"                                                             \
    "  ret void\n"                                                                                           \
    "}\n"

static bool is_for_hsa(LLVMModuleRef module) {
    return strstr(LLVMGetTarget(module), "amdhsa");
}

static const char *layout_of(void *module, const char *triple G_GNUC_UNUSED,
                             const char *layout G_GNUC_UNUSED) {
    return LLVMGetDataLayoutStr(module);
}

void work_items_define(const Request *request, LLVMModuleRef module) {
    if (!is_for_hsa(module))
        return;
    g_autofree char *text = g_strdup_printf(
        DEFINITIONS, device_has_old_hidden_arguments(request, module) ? OLD_PLACE : NEW_PLACE);
    ExtDiagnostic error;
    LLVMModuleRef definitions = ext_module_parse(LLVMGetModuleContext(module), (ExtBytes){text, strlen(text)},
                                                 "libclc", layout_of, module, &error);
    if (!definitions)
        events_end_in_error(NULL, "cannot link libclc: %s", error.message);
    if (!ext_linker_add(ext_linker_create(module), definitions, EXT_LINK_NEEDED))
        events_end_in_error(NULL, "cannot link libclc: it conflicts with the module");
}

void work_items_check(LLVMValueRef function) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMValueRef hidden = LLVMGetNamedFunction(module, "llvm.amdgcn.implicitarg.ptr");
    if (!hidden || !is_for_hsa(module))
        return;
    FOR_EACH_USE (use, hidden)
        if (LLVMIsAInstruction(LLVMGetUser(use)) && ir_function_of(LLVMGetUser(use)) == function)
            events_end_in_error("link rocm in its place",
                                "'%s' of libclc may not read the hidden kernel arguments where HSA has them",
                                ir_name(function));
}
