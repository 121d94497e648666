#include "server/worker/gpu/ptx_kernels.h"

#include "passes/ir.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/report/events.h"

enum { USUAL_PARAMETER_BYTES = 4352, MOST_PARAMETER_BYTES = 32764, FIRST_WITH_MOST = 70 };
enum { BYTE = 8, WIDEST_TYPE = 128 };

/* As in ".param .u64 .ptr .align 1 k_param_0," and ".param .align 4 .b8 k_param_1[12]". */
#define PARAMETER_PATTERN "^\\t\\.param (?:\\.align (\\d+) )?\\.[bfsu](\\d+) [^\\[\\n]*(?:\\[(\\d+)\\])?"

static void report_misuse(LLVMValueRef kernel) {
    if (LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(kernel))) != LLVMVoidTypeKind)
        events_say(LLVMDSError, ir_name(kernel), "store the value through a pointer",
                   "a kernel cannot return a value");
    FOR_EACH_USE (use, kernel) {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetCalledValue(call) == kernel &&
            LLVMGetLinkage(ir_function_of(call)) != LLVMAvailableExternallyLinkage) {
            events_say(LLVMDSError, ir_name(ir_function_of(call)),
                       "move its body into a function, and call that from both",
                       "PTX cannot call the kernel '%s'", ir_name(kernel));
            return;
        }
    }
}

static uint64_t number_in(const GMatchInfo *match, int group, uint64_t otherwise) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits && *digits ? MIN(g_ascii_strtoull(digits, NULL, 10), G_MAXINT32) : otherwise;
}

/* Also reports a type that PTX does not have. */
static uint64_t parameter_bytes(const GRegex *pattern, const char *kernel, const char *heading) {
    uint64_t bytes = 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, heading, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        uint64_t bits = number_in(match, 2, BYTE), alignment = MAX(number_in(match, 1, bits / BYTE), 1);
        if (bits < BYTE || bits > WIDEST_TYPE || (bits & (bits - 1)))
            events_say(LLVMDSError, kernel, "widen it to 8, 16, 32 or 64 bits",
                       "PTX has no type for a kernel's parameter of %" G_GUINT64_FORMAT " bits", bits);
        bytes = (bytes + alignment - 1) / alignment * alignment + bits / BYTE * number_in(match, 3, 1);
    }
    return bytes;
}

/* `heading` runs from the kernel's name to its body. */
static uint64_t report_heading(const GRegex *pattern, const char *kernel, const char *heading) {
    if (strstr(heading, "\n.maxntid ") && strstr(heading, "\n.reqntid "))
        events_say(LLVMDSError, kernel, "keep one; __launch_bounds__ sets maxntid",
                   "PTX does not allow both maxntid and reqntid on a kernel");
    uint64_t bytes = parameter_bytes(pattern, kernel, heading);
    int most = device_nvidia_model(ext_option_cpu()) < FIRST_WITH_MOST ? USUAL_PARAMETER_BYTES
                                                                       : MOST_PARAMETER_BYTES;
    if (bytes <= (uint64_t)most)
        return bytes;
    events_say(LLVMDSError, kernel, "pass a pointer to them",
               "the kernel has %" G_GUINT64_FORMAT " bytes of parameters, and the limit is %d", bytes, most);
    return 0;
}

/* LLVM's versions lay out parameters and read limits in different ways, so those are taken from the text. */
bool ptx_kernels_report(LLVMModuleRef module, ExtBytes ptx) {
    static const char directive[] = ".entry ";
    g_autoptr(GRegex) pattern = g_regex_new(PARAMETER_PATTERN, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    const char *end = ptx.bytes + ptx.size;
    uint64_t largest = 0;
    for (const char *at = ptx.bytes; (at = memmem(at, (size_t)(end - at), directive, strlen(directive)));) {
        at += strlen(directive);
        size_t length = strcspn(at, "{;");
        g_autofree char *heading = g_strndup(at, length), *name = g_strndup(at, strcspn(at, "(\n"));
        LLVMValueRef kernel = at[length] == '{' ? LLVMGetNamedFunction(module, name) : NULL;
        if (!kernel)
            continue;
        report_misuse(kernel);
        uint64_t bytes = report_heading(pattern, name, heading);
        largest = MAX(largest, bytes);
    }
    return largest > USUAL_PARAMETER_BYTES;
}
