#include "server/worker/gpu/controls.h"

#include "passes/llvm_compat.h"
#include "server/worker/gpu/device.h"
#include "server/worker/gpu/library_attributes.h"
#include "server/worker/gpu/waves.h"
#include "server/worker/report/events.h"

void controls_define_for_rocm(const Request *request, LLVMModuleRef module) {
    unsigned isa = ext_amdgpu_isa_version(ext_option_cpu());
    bool is_fast = request->gpu_math == GPU_MATH_FAST;
    unsigned lanes = waves_of_module(module);
    if (!lanes && (LLVMGetNamedGlobal(module, "__oclc_wavefrontsize64") ||
                   LLVMGetNamedGlobal(module, "__oclc_wavefrontsize_log2")))
        events_end_in_error("compile the functions of each size as a module of their own",
                            "the module has waves of both sizes, and rocm can be linked for only one");
    bool is_wave64 = lanes != 32;
    const struct {
        const char *name;
        unsigned value;
    } controls[] = {
        {"__oclc_ISA_version", isa},
        {"__oclc_ABI_version", device_code_object_version(request, module)},
        {"__oclc_wavefrontsize64", is_wave64},
        {"__oclc_wavefrontsize_log2", is_wave64 ? 6 : 5},
        {"__oclc_correctly_rounded_sqrt32", !is_fast},
        {"__oclc_unsafe_math_opt", is_fast},
        {"__oclc_daz_opt", library_attributes_flush_denormals(request, module)},
        {"__oclc_finite_only_opt", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(controls); i++) {
        LLVMValueRef control = LLVMGetNamedGlobal(module, controls[i].name);
        if (!control || !LLVMIsDeclaration(control) ||
            LLVMGetTypeKind(LLVMGlobalGetValueType(control)) != LLVMIntegerTypeKind)
            continue;
        LLVMSetInitializer(control, LLVMConstInt(LLVMGlobalGetValueType(control), controls[i].value, false));
        LLVMSetGlobalConstant(control, true);
    }
}

/* The string behind the casts and conversions through which __nvvm_reflect gets it. */
static const char *question_of(LLVMValueRef call) {
    LLVMValueRef value = call;
    for (int depth = 0; depth < 4 && (LLVMIsAConstantExpr(value) || LLVMIsACallInst(value)); depth++)
        value = LLVMGetOperand(value, 0);
    LLVMValueRef text = LLVMIsAGlobalVariable(value) ? LLVMGetInitializer(value) : NULL;
    size_t length = 0;
    const char *bytes = text && LLVMIsAConstantDataArray(text) && LLVMIsConstantString(text)
                            ? LLVMGetAsString(text, &length)
                            : NULL;
    return length && !bytes[length - 1] ? bytes : "";
}

static void answer_calls_of(LLVMValueRef reflect, bool is_precise) {
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    for (LLVMUseRef use = reflect ? LLVMGetFirstUse(reflect) : NULL; use; use = LLVMGetNextUse(use)) {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetNumArgOperands(call) == 1 &&
            LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMIntegerTypeKind &&
            g_str_has_prefix(question_of(call), "__CUDA_PREC_"))
            g_ptr_array_add(calls, call);
    }
    for (guint i = 0; i < calls->len; i++) {
        LLVMValueRef call = calls->pdata[i];
        LLVMReplaceAllUsesWith(call, LLVMConstInt(LLVMTypeOf(call), is_precise, false));
        LLVMInstructionEraseFromParent(call);
    }
}

void controls_answer_libdevice(const Request *request, LLVMModuleRef module) {
    answer_calls_of(LLVMGetNamedFunction(module, "__nvvm_reflect"), request->gpu_math == GPU_MATH_PRECISE);
    answer_calls_of(LLVMGetNamedFunction(module, "llvm.nvvm.reflect"), request->gpu_math == GPU_MATH_PRECISE);
}
