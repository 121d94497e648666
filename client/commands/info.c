/* irmill info: what the server offers. */
#include "client/options.h"
#include "client/path_flags.h"
#include "client/plugin_list.h"
#include "client/report.h"
#include "client/terminal.h"
#include "support/nearest.h"

typedef struct {
    char *llvm, *cpus_of, *features_of;
    GStrv plugins, load;
    gboolean targets, passes;
} Wanted;

static void wanted_clear(Wanted *wanted) {
    g_free(wanted->llvm);
    g_free(wanted->cpus_of);
    g_free(wanted->features_of);
    g_strfreev(wanted->plugins);
    g_strfreev(wanted->load);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wanted, wanted_clear)

/* An empty list prints nothing. */
static void print_list(const json_t *list, const char *before, const char *between, const char *after) {
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        terminal_print(stdout, "%s%s", i ? between : before, json_string_value(json_array_get(list, i)));
    if (json_array_size(list))
        fputs(after, stdout);
}

/* Finds the object of `list` whose `member` is `name`. */
static Problem *find(const json_t *list, const char *member, const char *name, const char *what,
                     const json_t **found) {
    Nearest nearest = {.typed = name};
    for (size_t i = 0; i < json_array_size(list); i++) {
        *found = json_array_get(list, i);
        if (strcmp(json_text_or_empty(*found, member), name) == 0)
            return NULL;
        nearest_consider(&nearest, json_text_or_empty(*found, member));
    }
    return problem_with_hint(problem_new(0, "usage", "the server has no %s '%s'", what, name),
                             nearest_hint(&nearest));
}

static void print_toolchain(const json_t *toolchain, bool is_default) {
    terminal_print_styled(stdout, STYLE_BOLD, "\nLLVM %s%s\n", json_text_or_empty(toolchain, "llvm"),
                          is_default ? " (default)" : "");
    terminal_print(stdout, "  version   %s\n  triple    %s\n", json_text_or_empty(toolchain, "llvm_version"),
                   json_text_or_empty(toolchain, "default_triple"));
    printf("  targets   %zu (--targets lists them)\n",
           json_array_size(json_object_get(toolchain, "targets")));
    printf("  passes    %zu (--passes lists them)\n", json_array_size(json_object_get(toolchain, "passes")));
    print_list(json_object_get(toolchain, "emit"), "  emits     ", ", ", "\n");
    const json_t *libraries = json_object_get(toolchain, "libraries");
    print_list(libraries, "  libraries ", ", ", "\n");
    if (!json_array_size(libraries))
        puts("  libraries none");
}

static void print_summary(const json_t *info, const char *only_llvm) {
    terminal_print(stdout, "irmill %s, node %s\n", json_text_or_empty(info, "version"),
                   json_text_or_empty(info, "node"));
    const json_t *caller = json_object_get(info, "caller");
    if (json_get_text(caller, "name"))
        terminal_print(stdout, "token %s, role %s, namespace %s\n", json_text_or_empty(caller, "name"),
                       json_text_or_empty(caller, "role"), json_text_or_empty(caller, "namespace"));
    printf("you may %srun plugins\n", json_is_true(json_object_get(caller, "machine_code")) ? "" : "not ");
    const json_t *toolchains = json_object_get(info, "toolchains");
    for (size_t i = 0; i < json_array_size(toolchains); i++) {
        const json_t *toolchain = json_array_get(toolchains, i);
        const char *name = json_text_or_empty(toolchain, "llvm");
        if (!only_llvm || strcmp(name, only_llvm) == 0)
            print_toolchain(toolchain, strcmp(name, json_text_or_empty(info, "default_llvm")) == 0);
    }
    print_list(json_object_get(info, "broken_toolchains"),
               "\nThese do not start, and the server's log says why: LLVM ", ", ", "\n");
    terminal_print_styled(stdout, STYLE_BOLD, "\nLimits\n");
    const char *name;
    json_t *limit;
    json_object_foreach (json_object_get(info, "limits"), name, limit) {
        g_autofree char *value = json_to_text(limit);
        terminal_print(stdout, "  %-22s %s\n", name, value);
    }
}

static void print_targets(const json_t *targets) {
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        terminal_print(stdout, "%-12s %-32s %s\n", json_text_or_empty(target, "name"),
                       json_text_or_empty(target, "triple"), json_text_or_empty(target, "description"));
    }
}

static void print_passes(const json_t *passes) {
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        const json_t *parameters = json_object_get(pass, "parameters");
        terminal_print(stdout, "%-10s %s", json_text_or_empty(pass, "level"),
                       json_text_or_empty(pass, "name"));
        print_list(parameters, "<", ";", ">");
        putchar('\n');
    }
}

static Problem *show(const json_t *info, const Wanted *wanted, bool as_json) {
    const json_t *toolchain = NULL, *target = NULL;
    const char *llvm = wanted->llvm ? wanted->llvm : json_text_or_empty(info, "default_llvm");
    const char *target_name = wanted->cpus_of ? wanted->cpus_of : wanted->features_of;
    Problem *problem = find(json_object_get(info, "toolchains"), "llvm", llvm, "LLVM", &toolchain);
    if (!problem && target_name)
        problem = find(json_object_get(toolchain, "targets"), "name", target_name, "target", &target);
    if (problem)
        return problem;
    const json_t *list = target            ? json_object_get(target, wanted->cpus_of ? "cpus" : "features")
                         : wanted->targets ? json_object_get(toolchain, "targets")
                         : wanted->passes  ? json_object_get(toolchain, "passes")
                                           : NULL;
    if (as_json)
        options_print_json(list ? list : info);
    else if (target)
        print_list(list, "", "\n", "\n");
    else if (wanted->targets)
        print_targets(list);
    else if (wanted->passes)
        print_passes(list);
    else
        print_summary(info, wanted->llvm);
    return NULL;
}

static Problem *add_libraries(Request *request, const char *field, char *const *paths) {
    Problem *problem = NULL;
    for (; paths && *paths && !problem; paths++)
        problem = request_set_from_flag(request, request_field_named(field), *paths);
    return problem;
}

static Outcome show_plugins(const Options *options, const Wanted *wanted) {
    g_autoptr(Request) request = request_new();
    g_autoptr(Result) result = NULL;
    Problem *problem = wanted->llvm ? request_set_from_text(request, "llvm", wanted->llvm) : NULL;
    problem = problem ? problem : add_libraries(request, "load", wanted->load);
    problem = problem ? problem : add_libraries(request, "plugins", wanted->plugins);
    problem = problem ? problem : plugin_list_run(options->connection, request, &result);
    if (problem)
        return options_fail(options, problem);
    const json_t *plugins = plugin_list_of(result);
    if (options->json)
        options_print_json(plugins ? plugins : result->details);
    else
        plugin_list_print(plugins);
    return report_result(result, wanted->plugins[0], NULL, NULL);
}

static Outcome run(char **arguments) {
    g_auto(Wanted) wanted = {0};
    const GOptionEntry flags[] = {
        {"llvm", 0, 0, G_OPTION_ARG_FILENAME, &wanted.llvm, "The toolchain to describe, such as 22", "NAME"},
        {"targets", 0, 0, G_OPTION_ARG_NONE, &wanted.targets, "List the targets", NULL},
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &wanted.cpus_of, "List a target's CPUs", "TARGET"},
        {"features", 0, 0, G_OPTION_ARG_FILENAME, &wanted.features_of, "List a target's features", "TARGET"},
        {"passes", 0, 0, G_OPTION_ARG_NONE, &wanted.passes,
         "List the passes, with their levels and parameters", NULL},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wanted.plugins,
         "List this plugin's passes; may be repeated", "PATH"},
        {"load", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wanted.load,
         "Load this library before the plugins; may be repeated", "PATH"},
        {0}};
    g_auto(Options) options = {0};
    Outcome outcome;
    if (!options_parse(&info_command, arguments, flags, NULL, &options, &outcome))
        return outcome;
    if (wanted.targets + wanted.passes + !!wanted.cpus_of + !!wanted.features_of + !!wanted.plugins > 1)
        return options_fail(
            &options,
            problem_new(0, "usage", "give only one of --targets, --cpus, --features, --passes and --plugin"));
    if (wanted.plugins)
        return show_plugins(&options, &wanted);
    if (wanted.load)
        return options_fail(&options, problem_new(0, "usage", "--load is for a library that --plugin needs"));
    g_autoptr(json_t) info = NULL;
    Problem *problem = connection_get(options.connection, "/v1/info", &info);
    problem = problem ? problem : show(info, &wanted, options.json);
    return problem ? options_fail(&options, problem) : OUTCOME_OK;
}

const Command info_command = {
    .name = "info",
    .summary = "Show the server's LLVM versions, targets, CPUs, passes and limits",
    .examples = "  irmill info\n  irmill info --cpus nvptx64\n  irmill info --passes | grep loop\n"
                "  irmill info --plugin ./libMine.so\n",
    .run = run,
};
