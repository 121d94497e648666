/* What one of irmill's passes is, and what it may ask of the program that runs it.
 *
 * A pass that cannot do what is asked reports an error and leaves the IR valid. It takes time in proportion
 * to its input, and does not recurse on the depth of the CFG. */
#pragma once

#include "passes/llvm_compat.h"
#include "support/json.h"

enum { MOST_PASS_PARAMETERS = 4 };

typedef struct {
    const char *name;
    const char *value_name; /* as in hook=NAME; NULL for a switch */
    bool required;
} PassParameter;

typedef struct PassRun PassRun;

typedef struct {
    const char *name, *summary;
    PassParameter parameters[MOST_PASS_PARAMETERS]; /* up to the first without a name */

    /* A pass has one of these, which sets its level. They return whether the IR changed. */
    bool (*run_on_module)(const PassRun *run, LLVMModuleRef module);
    bool (*run_on_function)(const PassRun *run, LLVMValueRef function); /* only definitions */
} Pass;

typedef struct {
    /* `where` is an instruction, a function or NULL; `hint` may be NULL. */
    void (*diagnose)(LLVMDiagnosticSeverity severity, LLVMValueRef where, const char *message,
                     const char *hint);

    /* Runs a pipeline of LLVM's function passes. Like opt, it skips most of them for an optnone function. */
    void (*run_llvm_passes)(LLVMValueRef function, const char *pipeline);

    /* Debug records, which LLVM-C cannot copy or change. `map` also sees the values of a debug intrinsic. */
    void (*copy_debug_records)(LLVMValueRef to, LLVMValueRef from);
    void (*map_debug_values)(LLVMValueRef instruction, LLVMValueRef (*map)(void *user, LLVMValueRef value),
                             void *user);

    /* For g_free. LLVM-C's printer numbers all of the module's metadata at each call; this one does it once.
     */
    char *(*print_function)(LLVMValueRef function);

    /* For g_free. NULL if it is no C++ name. */
    char *(*demangle)(const char *symbol);

    json_t *reports; /* the result's "reports" */
} PassHost;

/* One mention of a pass in a pipeline. */
struct PassRun {
    const Pass *pass;
    const PassHost *host;
    char *
        arguments[MOST_PASS_PARAMETERS]; /* in the order of the parameters: NULL if absent, "" for a switch */
};

/* Fills run->arguments from the text between < and >, in which %XX stands for any byte.
 * Returns NULL or what is wrong, for g_free. */
char *pass_parse_arguments(PassRun *run, const char *text);
void pass_clear_arguments(PassRun *run);

/* A parameter as users write it, such as "hook=NAME". Free it with g_free. */
char *pass_parameter_usage(const PassParameter *parameter);

void pass_diagnose(const PassRun *run, LLVMDiagnosticSeverity severity, LLVMValueRef where, const char *hint,
                   const char *format, ...) G_GNUC_PRINTF(5, 6);
