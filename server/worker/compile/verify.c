#include "server/worker/compile/verify.h"

#include "passes/ir.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "server/worker/report/tool_messages.h"
#include "support/text.h"

#include <llvm-c/DebugInfo.h>

/* Each costs a search through the source. */
enum { MOST_FUNCTIONS_BLAMED = 20 };

/* The verifier knows no lines. Point at the first instruction that it quotes if the source spells it alike,
 * else at the function's definition. */
static void locate(ExtDiagnostic *diagnostic, ExtBytes source) {
    g_autofree char *plain = g_strdup_printf("@%s(", diagnostic->function);
    g_autofree char *quoted = g_strdup_printf("@\"%s\"(", diagnostic->function);
    const char *quote = strstr(diagnostic->message, "\n  ");
    g_autofree char *instruction = quote ? g_strndup(quote + 3, strcspn(quote + 3, "\n")) : NULL;
    const char *end = source.bytes + source.size;
    unsigned number = 1;
    for (const char *line = source.bytes, *next; line; line = next, number++) {
        size_t length = 0, indent = strspn(line, " \t");
        next = text_next_line(line, end, &length);
        bool found = diagnostic->line
                         ? instruction && strncmp(line + indent, instruction, strlen(instruction)) == 0
                         : strncmp(line + indent, "define ", strlen("define ")) == 0 &&
                               (g_strstr_len(line, (gssize)length, plain) ||
                                g_strstr_len(line, (gssize)length, quoted));
        bool was_inside = diagnostic->line != 0;
        if (found) {
            diagnostic->line = number;
            diagnostic->column = (unsigned)indent + 1;
        }
        if (was_inside && (found || line[indent] == '}'))
            return;
    }
}

/* The module's complaints do not name functions, so each function is verified again by itself. */
static void explain(LLVMModuleRef module, const char *complaints, ExtBytes source, const char *name) {
    g_autoptr(GString) unexplained = g_string_new(complaints);
    size_t blamed = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function && blamed < MOST_FUNCTIONS_BLAMED;
         function = LLVMGetNextFunction(function)) {
        const char *own = LLVMIsDeclaration(function) ? NULL : ext_function_verify(function);
        if (!own)
            continue;
        g_autofree char *message = g_strchomp(g_strdup(own));
        ExtDiagnostic diagnostic = {
            .severity = LLVMDSError, .message = message, .file = name, .function = ir_name(function)};
        locate(&diagnostic, source);
        events_diagnose(&diagnostic, NULL);
        g_string_replace(unexplained, own, "", 1);
        blamed++;
    }
    if (*g_strstrip(unexplained->str) || !blamed)
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .message = unexplained->str, .file = name},
                        NULL);
}

/* With `broken_debug_info`, such faults alone do not count. */
static void end_if_invalid(LLVMModuleRef module, ExtBytes source, const char *name, bool *broken_debug_info) {
    const char *complaints = ext_module_verify(module, broken_debug_info);
    if (complaints && tool_messages_are_on())
        tool_messages_end_with_invalid_input(complaints, name);
    if (complaints) {
        explain(module, complaints, source, name);
        events_stop_after_errors();
    }
}

/* The tools verify twice: in the parser, which drops invalid debug info, and then strictly, since some is
 * beyond the parser's reach. The second run is spared when the first found nothing. */
void verify_input(LLVMModuleRef module, ExtBytes source, const char *name, const ExtToolFlags *flags) {
    bool is_checked = ext_module_awaits_verifier(module), broken_debug_info = false;
    if (is_checked)
        end_if_invalid(module, source, name, &broken_debug_info);
    if (broken_debug_info)
        ext_module_upgrade_debug_info(module);
    if (flags->strip_debug)
        LLVMStripModuleDebugInfo(module);
    if (flags->strip_named_metadata)
        ext_module_strip_named_metadata(module);
    if (!flags->disable_verify && (!is_checked || broken_debug_info))
        end_if_invalid(module, source, name, NULL);
}

void verify_output(LLVMModuleRef module) {
    const char *complaints = ext_module_verify(module, NULL);
    if (!complaints)
        return;
    events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .message = "a pass left invalid IR"},
                    "set verify_each to learn which one");
    failure_report(FAILURE_INVALID_IR, complaints);
}
