#include "server/worker/interpreter/library/builtins.h"

#include "server/worker/interpreter/library/library.h"

static const Builtin *find(const Builtin *table, const char *name, size_t length) {
    for (; table->name; table++)
        if (!strncmp(table->name, name, length) && !table->name[length])
            return table;
    return NULL;
}

/* llvm.sin, sin, sinf and sinl are one function. */
static const Builtin *find_maths(const Function *function) {
    const char *name = function->name + (function->is_intrinsic ? strlen("llvm.") : 0);
    size_t length = strlen(name);
    const Builtin *builtin = find(maths_builtins, name, length);
    if (!builtin && length && strchr("fl", name[length - 1]))
        builtin = find(maths_builtins, name, length - 1);
    return builtin && (function->is_intrinsic || builtin->signature) ? builtin : NULL;
}

const Builtin *builtin_for(const Machine *m, const Function *function) {
    static const Builtin *const tables[] = {integer_builtins, vector_builtins, marker_builtins,
                                            heap_builtins,    string_builtins, stream_builtins,
                                            process_builtins, thread_builtins, exception_builtins};
    /* Newer glibc gives strtol and its kin such a prefix. */
    const char *name =
        function->name + (g_str_has_prefix(function->name, "__isoc23_") ? strlen("__isoc23_") : 0);
    const Builtin *builtin = m->is_for_gpu ? find(gpu_builtins, name, strlen(name)) : NULL;
    for (size_t i = 0; !builtin && i < G_N_ELEMENTS(tables); i++)
        builtin = find(tables[i], name, strlen(name));
    return builtin ? builtin : find_maths(function);
}
