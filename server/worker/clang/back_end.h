/* clang's back end as C functions: the optimiser and the code generator, set up by clang's own code from the
 * flags of clang -cc1. */
#pragma once

#include "server/worker/ext/ext.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ExtClang ExtClang;

typedef enum { EXT_CLANG_TEXT, EXT_CLANG_BITCODE, EXT_CLANG_ASSEMBLY, EXT_CLANG_OBJECT } ExtClangOutput;

typedef struct {
    const char *unsupported; /* a flag that the back end alone cannot obey, or NULL */
    bool is_thin;            /* it has a ThinLTO index */
    bool follows_front_end;  /* its language is not IR */
    bool runs_passes;
} ExtClangFacts;

const void *ext_clang_library_code(void);

/* NULL, with `fault`, if the flags are not valid. The handler gets what clang itself says later on. */
ExtClang *ext_clang_create(char *const *flags, ExtDiagnosticHandler *handler, ExtClangFacts *facts,
                           const char **fault);

void ext_clang_add_plugin(ExtClang *clang, const char *path);

/* The module with a ThinLTO summary, in bitcode that may hold several. NULL if there is none. */
LLVMModuleRef ext_clang_read_thin(LLVMContextRef context, ExtBytes input, const char *name);

/* Gives the module and its context the target, and links the libraries that the flags name. NULL, or what
 * went wrong. */
const char *ext_clang_prepare(ExtClang *clang, LLVMModuleRef module);

ExtBytes ext_clang_run(ExtClang *clang, LLVMModuleRef module, ExtClangOutput kind);

#ifdef __cplusplus
}
#endif
