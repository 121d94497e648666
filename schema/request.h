/* What a compile request asks for, apart from the module itself.
 *
 * Each field is declared once, in request_fields.c. That table drives the JSON form, query parameters, the
 * client's flags and the cache key, so no field can miss the key. */
#pragma once

#include "schema/file_set.h"

#include <stdint.h>

/* In each enum the first value is the default, and the order is that of the field's choices. */
typedef enum {
    EMIT_IR,
    EMIT_BITCODE,
    EMIT_ASM,
    EMIT_OBJ,
    EMIT_PTX,
    EMIT_HSACO,
    EMIT_CUBIN,
    EMIT_FATBIN,
    EMIT_NONE
} Emit;
typedef enum { CODEGEN_O2, CODEGEN_O0, CODEGEN_O1, CODEGEN_O3 } CodegenLevel;
typedef enum { GPU_MATH_PRECISE, GPU_MATH_FAST } GpuMath;
typedef enum { HEAP_SYSTEM, HEAP_SCRIBBLED } Heap;
typedef enum { ACTION_COMPILE, ACTION_RUN, ACTION_CHECK } Action;
typedef enum { SPLIT_STEP_NONE, SPLIT_STEP_CUT, SPLIT_STEP_JOIN } SplitStep;
typedef enum { CACHE_USE, CACHE_REFRESH, CACHE_BYPASS } CacheMode;

/* All zero is the default request. A text that is not given, or empty, is NULL; so is an empty list. */
typedef struct {
    char *name, *llvm, *passes, *triple, *cpu, *features, *data_layout, *aa_pipeline;
    Emit emit;
    CodegenLevel codegen_opt_level;
    char *reloc, *code_model;
    bool function_sections, data_sections;
    char *ptx_version;
    int64_t code_object_version;
    GpuMath gpu_math;
    bool retarget;
    GStrv kernel_attributes;
    FileSet files;
    GStrv with, link, plugins, load, llvm_args, cc1;
    char *remarks;
    bool verify_each, drop_in, trace;
    Heap heap;
    bool split;
    SplitStep split_step;
    Action action;
    char *function, *arguments, *check_step;
    int64_t max_steps, tries, only_try; /* 0 leaves it to the worker */
    bool drop_promises, no_bisect, no_machine_code;
    int64_t timeout_ms, memory_mb; /* 0 leaves it to the server */
    CacheMode cache;
    bool fresh_worker;
    char *origin;
} Request;

typedef enum {
    FIELD_TEXT,   /* char *; one of `choices` if there are any */
    FIELD_ENUM,   /* an index into `choices` */
    FIELD_FLAG,   /* bool */
    FIELD_NUMBER, /* int64_t, from 1 to `limit` */
    FIELD_LIST,   /* GStrv */
    FIELD_FILES,  /* FileSet */
} FieldType;

enum { FOR_RUN = 1 << ACTION_RUN, FOR_CHECK = 1 << ACTION_CHECK };

typedef struct {
    const char *name;
    size_t offset;
    FieldType type;
    int64_t limit; /* the bytes of a text or of a whole list, or the largest number */
    const char *const *choices;
    const char *value_name; /* stands for the value in a usage line */
    const char *help;
    const char *why_not_in_key; /* NULL for every field that can change a stored result */
    unsigned only_for;          /* the actions that take it, such as FOR_RUN; 0 for all */
    bool suits_cc1;             /* clang takes its flags in place of the others */
    bool has_no_flag;
} RequestField;

extern const RequestField request_fields[];
extern const size_t request_field_count;
extern const char *const emit_names[], *const action_names[];

#define REQUEST_DEFAULT_NAME "<stdin>"

/* What runs between `link` and code generation when there are no `passes`. */
#define REQUEST_PASSES_AFTER_LINKING "function(sccp,simplifycfg),globaldce"

const RequestField *request_field_named(const char *name);

Request *request_new(void);
Request *request_copy(const Request *request);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* The setters return NULL, or why the value is refused. */

/* From a query parameter or a flag: a list grows by one item, and a flag without a value is true. One of
 * `files` is "file", with the value NAME:SHA256. */
Problem *request_set_from_text(Request *request, const char *field,
                               const char *value) G_GNUC_WARN_UNUSED_RESULT;

/* From the members of a JSON object; null means the default. */
Problem *request_set_from_json(Request *request, const json_t *object) G_GNUC_WARN_UNUSED_RESULT;

/* The fields that differ from their defaults, in the table's order: equal requests give equal JSON. */
json_t *request_to_json(const Request *request);

/* The same, less the fields that cannot change a stored result. */
json_t *request_key_fields(const Request *request);

/* Adds the same fields to a digest, as pairs. */
void request_hash_key_fields(const Request *request, struct sha256_ctx *hash);

/* Whether a misuse of memory crashes depends on how the memory lies. These are the ways to run a request that
 * lay it out differently: as it is, on the other heap, and then both in a new worker, unless it has one
 * anyway. A variant borrows all that it points to. */
int request_variant_count(const Request *request);
Request request_variant(const Request *request, int index);

/* NULL, or why the fields do not fit together. */
Problem *request_check(const Request *request);

/* The plain compile that a run or a check starts with. */
Request *request_copy_as_compile(const Request *request);

/* Whether this item of `link` is one of the server's device libraries, rather than one of `files`. */
bool request_links_from_server(const Request *request, const char *item);

/* Whether `with` or `link` names this one of `files`. */
bool request_links_file(const Request *request, const NamedFile *file);

/* Whether `plugins` or `load` does. */
bool request_loads_file(const Request *request, const NamedFile *file);

/* Whether its job runs the user's machine code, from `plugins` or `load`. */
bool request_has_plugins(const Request *request);

/* Plugins and the flags of clang -cc1 mean nothing to another major version of LLVM. */
bool request_fits_one_release(const Request *request);

/* Whether it is a step of a check that runs the code generator's output. */
bool request_runs_its_output(const Request *request);

const char *request_module_name(const Request *request);
const char *heap_name(Heap heap);
bool emit_runs_codegen(Emit emit);
bool emit_may_run(Emit emit); /* on the server, if it is for that target */
bool emit_is_text(Emit emit);
bool emit_is_planned(Emit emit); /* no worker makes it: the daemon does, from the outputs of several jobs */
