#include "server/worker/gpu/ptx_version.h"

#include "passes/ir.h"
#include "server/worker/gpu/features.h"
#include "server/worker/report/events.h"
#include "support/nearest.h"

/* "8.0" for both 8.0 and 80. */
static char *dotted(const char *version) {
    size_t length = strlen(version);
    return strchr(version, '.') || length < 2
               ? g_strdup(version)
               : g_strdup_printf("%.*s.%c", (int)length - 1, version, version[length - 1]);
}

/* The operand of .version, or an empty one. */
static ExtBytes written_version(ExtBytes ptx) {
    static const char directive[] = "\n.version ";
    const char *found = memmem(ptx.bytes, ptx.size, directive, strlen(directive));
    if (!found)
        return (ExtBytes){"", 0};
    found += strlen(directive);
    return (ExtBytes){found, strcspn(found, "\n")};
}

static unsigned as_number(ExtBytes version) {
    char *minor = NULL;
    guint64 major = g_ascii_strtoull(version.bytes, &minor, 10);
    return *minor == '.' ? (unsigned)(major * 10 + g_ascii_strtoull(minor + 1, NULL, 10)) : 0;
}

/* No header of LLVM tells, so an empty module is compiled. */
unsigned ptx_version_lowest(const char *triple, const char *cpu) {
    const char *error = NULL;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(target, triple, cpu, "", LLVMCodeGenLevelNone,
                                                           LLVMRelocDefault, LLVMCodeModelDefault);
    LLVMModuleRef empty = LLVMModuleCreateWithNameInContext("", LLVMContextCreate());
    LLVMSetTarget(empty, triple);
    LLVMMemoryBufferRef ptx = NULL;
    char *fault = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, empty, LLVMAssemblyFile, &fault, &ptx))
        events_end_in_error(NULL, "%s", fault);
    return as_number(written_version((ExtBytes){LLVMGetBufferStart(ptx), LLVMGetBufferSize(ptx)}));
}

static gint64 highest_in_module(LLVMModuleRef module) {
    gint64 highest = -1;
    FOR_EACH_FUNCTION (function, module) {
        const char *features =
            LLVMIsDeclaration(function) ? NULL : ir_string_attribute(function, "target-features");
        gint64 own = features_highest(features, "ptx");
        highest = MAX(highest, own);
    }
    return highest;
}

static void collect_version(void *versions, const char *feature) {
    if (g_str_has_prefix(feature, "ptx") && strlen(feature) > strlen("ptx0"))
        g_ptr_array_add(versions, dotted(feature + strlen("ptx")));
}

/* NVPTX reads the version from the target machine alone, whatever the functions say. */
char *ptx_version_feature(const Request *request, LLVMModuleRef module) {
    gint64 in_module = highest_in_module(module);
    bool from_module =
        request->emit == EMIT_PTX && in_module > 0 && features_highest(ext_option_features(), "ptx") < 0;
    if (!request->ptx_version && !from_module)
        return NULL;
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, in_module);
    g_autofree char *version = dotted(request->ptx_version ? request->ptx_version : digits);

    const char *triple = LLVMGetTarget(module), *error = NULL;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    g_autoptr(GPtrArray) versions = g_ptr_array_new_null_terminated(1, g_free, true);
    if (target)
        ext_target_each_feature(target, triple, collect_version, versions);
    const char *const *known = (const char *const *)versions->pdata;
    if (g_strv_contains(known, version)) {
        GString *feature = g_string_prepend(g_string_new(version), "+ptx");
        g_string_replace(feature, ".", "", 1);
        return g_string_free(feature, false);
    }
    if (request->ptx_version)
        events_refuse(problem_with_hint(problem_in_field("invalid_value", "ptx_version",
                                                         "LLVM %d knows no PTX version %s",
                                                         LLVM_VERSION_MAJOR, version),
                                        nearest_hint_among(version, known)));
    return NULL;
}

void ptx_version_check(const Request *request, ExtBytes ptx) {
    if (!request->ptx_version)
        return;
    ExtBytes found = written_version(ptx);
    g_autofree char *written = g_strndup(found.bytes, found.size), *pinned = dotted(request->ptx_version);
    if (found.size && strcmp(written, pinned) != 0)
        events_end_in_error(NULL, "ptx_version is %s, but this CPU with these features needs %s", pinned,
                            written);
}

ExtBytes ptx_version_raise(const Request *request, ExtBytes ptx, unsigned needed, const char *what) {
    ExtBytes found = written_version(ptx);
    if (!found.size || as_number(found) >= needed)
        return ptx;
    if (request->ptx_version)
        events_end_in_error("raise ptx_version, or leave it out", "ptx_version is %.*s, but %s needs %u.%u",
                            (int)found.size, found.bytes, what, needed / 10, needed % 10);
    const char *rest = found.bytes + found.size;
    GString *raised = g_string_new_len(ptx.bytes, found.bytes - ptx.bytes);
    g_string_append_printf(raised, "%u.%u", needed / 10, needed % 10);
    size_t size = g_string_append_len(raised, rest, ptx.bytes + ptx.size - rest)->len;
    return (ExtBytes){g_string_free(raised, false), size};
}
