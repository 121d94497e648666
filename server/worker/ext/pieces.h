/* Taking a module apart into its globals, and writing any choice of them as a module of its own. Bodies are
 * moved and never cloned, so a part costs little more than its bitcode. */
#pragma once

#include "server/worker/ext/ext.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What a global holds (survey.cpp) ---- */

typedef enum {
    EXT_USE_CALL,
    EXT_USE_ADDRESS,
    EXT_USE_BOND, /* both must lie in one object, as an alias and its target do */
} ExtUse;

typedef struct {
    /* In the order of the text. `global` is NULL for a use that a declaration could not serve. */
    void (*on_use)(void *user, LLVMValueRef global, ExtUse use);
    void (*on_assembly)(void *user, const char *text);
    void (*on_metadata_use)(void *user, LLVMValueRef global); /* by metadata other than debug info */
    void *user;
} ExtSurveyor;

/* These also remove what an edit elsewhere could change, and no code depends on: the names of local values
 * and of types, !srcloc, !callees, the checksums of source files, and the addresses in template arguments.
 * The first returns how many instructions the optimiser is likely to leave, not counting calls of other
 * globals. */
unsigned ext_survey_global(LLVMValueRef global, const ExtSurveyor *surveyor);
void ext_survey_named_metadata(LLVMModuleRef module, const ExtSurveyor *surveyor);

/* Whether another definition may take its place, and act otherwise. */
bool ext_global_is_interposable(LLVMValueRef global);

/* Whether `#pragma clang section` names a section for it, which LLVMGetSection does not tell. */
bool ext_global_has_implicit_section(LLVMValueRef global);

bool ext_function_has_label_taken(LLVMValueRef function);

/* Whether every use loads from it or copies from it, so that its address never matters. */
bool ext_variable_is_only_read(LLVMValueRef variable);

/* ---- Parts (pieces.cpp) ---- */

typedef struct ExtPiece ExtPiece;

/* Before a module is read into the context. */
void ext_pieces_prepare(LLVMContextRef context);

/* Takes a global out of its module. */
ExtPiece *ext_piece_take(LLVMValueRef global);

/* Puts it at the end of the module, until ext_pieces_write. */
void ext_piece_declare(ExtPiece *piece, LLVMModuleRef module);
void ext_piece_define(ExtPiece *piece, LLVMModuleRef module, LLVMLinkage linkage);

/* The module as bitcode, after which it is empty again. Its compile units list its own variables, and only
 * `with_lists` what belongs to no global: enumerations, imports and macros. */
ExtBytes ext_pieces_write(LLVMModuleRef module, bool with_lists);

/* ---- Objects (objects.cpp, amdgpu_metadata.cpp) ---- */

extern const bool ext_can_edit_symbols;

/* Makes the first symbols of an ELF object local, and removes the second. Both lists end in NULL. Returns
 * NULL, or what went wrong. */
const char *ext_object_edit_symbols(ExtBytes *object, char *const *local, char *const *removed);

/* The HSA metadata of all these objects as that of one, without a note's header. Empty if they have none. */
ExtBytes ext_amdgpu_merge_metadata(const ExtBytes *objects, size_t count);

#ifdef __cplusplus
}
#endif
