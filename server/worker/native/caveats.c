#include "server/worker/native/caveats.h"

#include "passes/ir.h"
#include "server/worker/native/host_library.h"
#include "server/worker/native/thunks.h"

/* Looser arithmetic than the instructions' flags allow, segments, another ABI, and code that is not in the
 * IR. */
#define IN_MODULE                                                                                            \
    "\"(unsafe|approx-func|no-(nans|infs|signed-zeros))-fp-math\"=\"true\"|\"use-soft-float\"=\"true\"|"     \
    "\"reciprocal-estimates\"|[\",]-(sse2?|x87)(?=[\",])|\\+soft-float|addrspace\\(2[57]\\d\\)|"             \
    "override-stack-alignment|\"split-stack\"|\\b(naked|prologue|prefix)(?= )|^module asm|"                  \
    "^target triple = \"\\K[^\"]*(android|ohos|fuchsia|ps4|ps5|windows)[^\"]*"
#define IN_OPTIONS "fp-contract=fast|-fp-math|float-abi=soft|stack-alignment|enable-ipra"

static char *first_match(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

/* The code generator calls such a function for an instruction, or takes it for the library's. */
static bool takes_place_of_library(Machine *m, LLVMValueRef function) {
    const char *name = ir_name(function);
    return host_library_is_helper(name) ||
           (!LLVMIsDeclaration(function) && m->find_builtin(m, &(Function){.llvm = function, .name = name}));
}

static bool is_called_wrongly(LLVMValueRef function) {
    FOR_EACH_USE (use, function) {
        LLVMValueRef call = LLVMGetUser(use);
        if (ir_is_call(call) && LLVMGetCalledValue(call) == function && !thunks_call_agrees(call, function))
            return true;
    }
    return false;
}

char *caveat_of(Machine *m, char *const *options) {
    for (char *const *option = options; option && *option; option++)
        if (g_regex_match_simple(IN_OPTIONS, *option, G_REGEX_RAW, 0))
            return g_strdup(*option);
    FOR_EACH_FUNCTION (function, m->module) {
        if (takes_place_of_library(m, function))
            return g_strconcat("the module's own @", ir_name(function), NULL);
        if (!LLVMIsDeclaration(function) && is_called_wrongly(function))
            return g_strdup_printf("a call that does not fit @%s", ir_name(function));
    }
    char *text = LLVMPrintModuleToString(m->module), *found = first_match(IN_MODULE, text);
    LLVMDisposeMessage(text);
    return found;
}
