/* What one command compiles, and where each output goes. */
#pragma once

#include "client/inputs.h"
#include "schema/request.h"

/* Each input is compiled for each CPU: item i is input i / cpu_count, for CPU i % cpu_count. */
typedef struct {
    char *file, *folder, *artifacts; /* as -o, --out-dir and --artifacts name them, or NULL */
    Emit emit;                       /* EMIT_NONE if nothing is written */
    bool is_in_json;                 /* so an output that has no file is not printed */

    Inputs inputs;
    GStrv cpus; /* NULL unless there are several */
    size_t cpu_count, items;
} Outputs;

/* Fills in the members from `inputs` on, and refuses what would lose an input or an output. */
Problem *outputs_prepare(Outputs *outputs, char *const *operands, const char *cpus) G_GNUC_WARN_UNUSED_RESULT;
void outputs_clear(Outputs *outputs);

const Input *outputs_input(const Outputs *outputs, size_t item);

/* NULL unless there are several. */
const char *outputs_cpu(const Outputs *outputs, size_t item);

/* For g_free. "-" for standard output, and NULL for nowhere. */
char *outputs_path(const Outputs *outputs, size_t item);

Problem *outputs_write(const Outputs *outputs, size_t item, const Blob *output) G_GNUC_WARN_UNUSED_RESULT;
Problem *outputs_save_artifacts(const Outputs *outputs, size_t item,
                                const FileSet *artifacts) G_GNUC_WARN_UNUSED_RESULT;
