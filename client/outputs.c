#include "client/outputs.h"

#include "client/artifacts.h"
#include "client/files.h"
#include "client/terminal.h"

#include <unistd.h>

void outputs_clear(Outputs *outputs) {
    g_free(outputs->file);
    g_free(outputs->folder);
    g_free(outputs->artifacts);
    inputs_clear(&outputs->inputs);
    g_strfreev(outputs->cpus);
}

const Input *outputs_input(const Outputs *outputs, size_t item) {
    return &outputs->inputs.items[item / outputs->cpu_count];
}

const char *outputs_cpu(const Outputs *outputs, size_t item) {
    return outputs->cpus ? outputs->cpus[item % outputs->cpu_count] : NULL;
}

static const char *extension_of(Emit emit) {
    static const char *const short_forms[] = {
        [EMIT_IR] = "ll", [EMIT_BITCODE] = "bc", [EMIT_ASM] = "s", [EMIT_OBJ] = "o"};
    return emit < G_N_ELEMENTS(short_forms) ? short_forms[emit] : emit_names[emit];
}

/* k.hsaco becomes k.gfx90a.hsaco. */
static char *with_cpu(const char *path, const char *cpu) {
    const char *name = strrchr(path, '/'), *dot = strrchr(name ? name : path, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return cpu ? g_strdup_printf("%.*s.%s%s", stem, path, cpu, path + stem) : g_strdup(path);
}

char *outputs_path(const Outputs *outputs, size_t item) {
    if (outputs->emit == EMIT_NONE)
        return NULL;
    if (!outputs->folder) {
        if (outputs->file && !files_is_standard(outputs->file) && strcmp(outputs->file, "/dev/stdout") != 0)
            return with_cpu(outputs->file, outputs_cpu(outputs, item));
        return outputs->is_in_json ? NULL : g_strdup("-");
    }
    const char *place = outputs_input(outputs, item)->place;
    bool stays_mir = outputs->emit == EMIT_IR && g_str_has_suffix(place, ".mir");
    g_autofree char *name = g_strdup_printf("%.*s.%s", (int)files_stem_length(place), place,
                                            stays_mir ? "mir" : extension_of(outputs->emit));
    g_autofree char *path = g_build_filename(outputs->folder, name, NULL);
    return with_cpu(path, outputs_cpu(outputs, item));
}

static Problem *usage(const char *message, const char *hint) {
    return problem_with_hint(problem_new(0, "usage", "%s", message), g_strdup(hint));
}

static Problem *check_input_survives(const char *input, const char *path) {
    return files_are_same(input, path)
               ? problem_new(0, "usage", "'%s' would be overwritten by its own output", input)
               : NULL;
}

/* Nothing may be lost to a name that the client chose. */
static Problem *prepare_folder(const Outputs *outputs) {
    if (outputs->emit == EMIT_NONE)
        return NULL;
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t item = 0; item < outputs->items; item++) {
        g_autofree char *path = outputs_path(outputs, item), *whole = g_canonicalize_filename(path, NULL);
        const char *input = outputs_input(outputs, item)->path, *other = g_hash_table_lookup(writers, whole);
        if (other)
            return problem_new(0, "usage", "'%s' and '%s' would both be written to '%s'", other, input, path);
        Problem *problem = check_input_survives(input, path);
        if (problem)
            return problem;
        g_hash_table_insert(writers, g_steal_pointer(&whole), (char *)input);
    }
    for (size_t i = 0; i < outputs->inputs.count; i++) {
        const char *input = outputs->inputs.items[i].path;
        g_autofree char *whole = g_canonicalize_filename(input, NULL);
        const char *other = g_hash_table_lookup(writers, whole);
        if (other)
            return problem_new(0, "usage", "'%s' would be overwritten by the output of '%s'", input, other);
    }
    return files_make_folder(outputs->folder);
}

/* People expect -o a.o to make an object, as it does for a compiler. */
static void warn_of_misleading_name(const char *path) {
    const char *dot = strrchr(path, '.');
    for (Emit emit = EMIT_BITCODE; dot && emit < EMIT_NONE; emit++)
        if (g_str_equal(dot + 1, extension_of(emit)))
            terminal_print(stderr, "irmill: warning: '%s' gets IR as text; did you mean --emit %s?\n", path,
                           emit_names[emit]);
}

static Problem *prepare_file(const Outputs *outputs) {
    g_autofree char *path = outputs_path(outputs, 0);
    if (!path)
        return NULL;
    bool is_binary = !emit_is_text(outputs->emit), is_standard = files_is_standard(path);
    if (is_standard ? is_binary && outputs->items > 1 : outputs->inputs.count > 1)
        return usage("several inputs need several output files", "name a folder with --out-dir");
    if (is_binary && is_standard && isatty(STDOUT_FILENO))
        return usage("the output is binary, and would garble the terminal",
                     "name a file with -o, or use a pipe");
    if (outputs->emit == EMIT_IR)
        warn_of_misleading_name(path);
    bool is_code =
        !is_standard && emit_runs_codegen(outputs->emit) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
    return is_code ? check_input_survives(outputs_input(outputs, 0)->path, path) : NULL;
}

static Problem *prepare_cpus(Outputs *outputs, const char *cpus) {
    outputs->cpus = cpus && strchr(cpus, ',') ? g_strsplit(cpus, ",", -1) : NULL;
    outputs->cpu_count = outputs->cpus ? g_strv_length(outputs->cpus) : 1;
    for (char **each = outputs->cpus; each && *each; each++)
        if (!*g_strstrip(*each) || strchr(*each, '/') || **each == '.')
            return usage("--cpu takes names between commas, such as gfx90a,gfx942", NULL);
    return NULL;
}

Problem *outputs_prepare(Outputs *outputs, char *const *operands, const char *cpus) {
    if (outputs->folder && outputs->file)
        return usage("-o and --out-dir exclude each other", NULL);
    Problem *problem = prepare_cpus(outputs, cpus);
    if (!problem)
        problem =
            inputs_find(operands, (const char *[]){outputs->folder, outputs->artifacts}, &outputs->inputs);
    if (problem)
        return problem;
    outputs->items = outputs->inputs.count * outputs->cpu_count;
    problem = outputs->folder ? prepare_folder(outputs) : prepare_file(outputs);
    return problem || !outputs->artifacts ? problem : files_make_folder(outputs->artifacts);
}

Problem *outputs_write(const Outputs *outputs, size_t item, const Blob *output) {
    g_autofree char *path = outputs_path(outputs, item);
    g_autofree char *parent = path && outputs->folder ? g_path_get_dirname(path) : NULL;
    Problem *problem = parent ? files_make_folder(parent) : NULL;
    return problem || !path ? problem : files_write(path, output);
}

/* Every job of a command tends to write the same names, so each has a folder of its own. */
Problem *outputs_save_artifacts(const Outputs *outputs, size_t item, const FileSet *artifacts) {
    bool has_many = outputs->inputs.count > 1 || outputs->inputs.has_folder;
    g_autofree char *within = g_build_filename(has_many ? outputs_input(outputs, item)->place : "",
                                               outputs_cpu(outputs, item), NULL);
    return artifacts_save(artifacts, outputs->artifacts, within);
}
