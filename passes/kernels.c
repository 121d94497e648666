#include "passes/kernels.h"

uint64_t kernel_annotation(LLVMValueRef function, const char *key) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    unsigned count = LLVMGetNamedMetadataNumOperands(module, "nvvm.annotations"), length = 0;
    g_autofree LLVMValueRef *nodes = g_new(LLVMValueRef, count);
    LLVMGetNamedMetadataOperands(module, "nvvm.annotations", nodes);
    for (unsigned i = 0; i < count; i++)
        for (unsigned k = 1;
             k + 1 < LLVMGetMDNodeNumOperands(nodes[i]) && LLVMGetOperand(nodes[i], 0) == function; k += 2) {
            LLVMValueRef name = LLVMGetOperand(nodes[i], k), number = LLVMGetOperand(nodes[i], k + 1);
            const char *text = name ? LLVMGetMDString(name, &length) : NULL;
            if (text && length == strlen(key) && !memcmp(text, key, length))
                return number && LLVMIsAConstantInt(number) ? LLVMConstIntGetZExtValue(number) : 0;
        }
    return 0;
}

bool function_is_kernel(LLVMValueRef function) {
    unsigned convention = LLVMGetFunctionCallConv(function);
    return convention == LLVMAMDGPUKERNELCallConv || convention == LLVMPTXKernelCallConv ||
           convention == LLVMSPIRKERNELCallConv || kernel_annotation(function, "kernel");
}
