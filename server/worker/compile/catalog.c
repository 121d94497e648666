#include "server/worker/compile/catalog.h"

#include "passes/registry.h"
#include "server/worker/drivers/drivers.h"

static void append_name(void *list, const char *name) {
    json_array_append_new(list, json_text(name));
}

json_t *catalog_cpus(LLVMTargetRef target, const char *triple) {
    json_t *cpus = json_array();
    ext_target_each_cpu(target, triple, append_name, cpus);
    return cpus;
}

/* The vendor and system that most people mean with this target. */
static const char *usual_triple(const char *target) {
    static const char *const triples[][2] = {
        {"nvptx*", "unknown-nvidia-cuda"},       {"amdgcn", "unknown-amd-amdhsa"},
        {"x86*", "unknown-unknown-linux-gnu"},   {"aarch64", "unknown-unknown-linux-gnu"},
        {"riscv*", "unknown-unknown-linux-gnu"}, {"ppc*", "unknown-unknown-linux-gnu"},
        {"systemz", "unknown-ibm-linux-gnu"},    {"mips*", "unknown-unknown-linux-gnu"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(triples); i++)
        if (g_pattern_match_simple(triples[i][0], target))
            return triples[i][1];
    return "unknown-unknown-unknown";
}

static json_t *describe_target(LLVMTargetRef target) {
    const char *name = LLVMGetTargetName(target), *triple = usual_triple(name), *error = NULL;
    ext_target_find(name, &triple, &error);
    json_t *features = json_array();
    ext_target_each_feature(target, triple, append_name, features);
    return json_pack("{sssssssoso}", "name", name, "description", LLVMGetTargetDescription(target), "triple",
                     triple, "cpus", catalog_cpus(target, triple), "features", features);
}

json_t *catalog_targets(void) {
    json_t *targets = json_array();
    for (LLVMTargetRef target = LLVMGetFirstTarget(); target; target = LLVMGetNextTarget(target))
        json_array_insert_new(targets, 0, describe_target(target));
    return targets;
}

/* The level under a heading such as "Loop passes with params:". NULL for what `passes` cannot name. */
static const char *level_under(const char *heading) {
    static const char *const levels[][2] = {{"Module passes*", "module"},
                                            {"CGSCC passes*", "cgscc"},
                                            {"Function passes*", "function"},
                                            {"Loop*passes*", "loop"}};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        if (g_pattern_match_simple(levels[i][0], heading))
            return levels[i][1];
    return NULL;
}

/* An entry reads "name" or "name<a;b=N>"; but "print<domtree>" is a name as a whole. */
static json_t *describe_pass(char *entry, const char *level, bool has_parameters) {
    json_t *parameters = json_array();
    char *bracket = has_parameters ? strrchr(entry, '<') : NULL;
    if (bracket) {
        *bracket = '\0';
        g_auto(GStrv) names = g_strsplit_set(bracket + 1, ";>", -1);
        for (char **name = names; *name; name++)
            if (**name)
                append_name(parameters, *name);
    }
    return json_pack("{ssssso}", "name", entry, "level", level, "parameters", parameters);
}

static json_t *describe_own_pass(const Pass *pass) {
    json_t *parameters = json_array();
    for (size_t i = 0; i < MOST_PASS_PARAMETERS && pass->parameters[i].name; i++) {
        g_autofree char *usage = pass_parameter_usage(&pass->parameters[i]);
        append_name(parameters, usage);
    }
    return json_pack("{sssssoss}", "name", pass->name, "level", pass->run_on_function ? "function" : "module",
                     "parameters", parameters, "summary", pass->summary);
}

json_t *catalog_passes(void) {
    json_t *passes = json_array();
    for (const Pass *const *pass = pass_registry; *pass; pass++)
        json_array_append_new(passes, describe_own_pass(*pass));
    g_auto(GStrv) lines = g_strsplit(ext_pass_listing(), "\n", -1);
    const char *heading = "";
    for (char **line = lines; *line; line++) {
        if (**line != ' ')
            heading = *line;
        else if (level_under(heading))
            json_array_append_new(passes, describe_pass(g_strstrip(*line), level_under(heading),
                                                        strstr(heading, "with params")));
    }
    /* Before LLVM 21 the standard pipelines are no entries of that list. */
    for (size_t i = 0; i < json_array_size(passes); i++)
        if (strcmp(json_get_text(json_array_get(passes, i), "name"), "default") == 0)
            return passes;
    char standard[] = "default<O0;O1;O2;O3;Os;Oz>";
    json_array_insert_new(passes, 0, describe_pass(standard, "module", true));
    return passes;
}
