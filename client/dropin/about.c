#include "client/dropin/about.h"

#include "client/terminal.h"
#include "schema/version.h"

static void print_flags(Tool tool, bool are_local) {
    for (const Flag *flag = flag_table; flag < flag_table + flag_count; flag++)
        if ((flag->tools & tool) && (flag->action == FLAG_LOCAL) == are_local)
            printf("  -%s%s%s\n", flag->name, flag->value_name ? "=" : "",
                   flag->value_name ? flag->value_name : "");
}

void about_print_help(Tool tool) {
    const char *name = tool_name(tool);
    printf("Usage: irmill %s [OPTION]... [FILE]\n\n"
           "Runs LLVM's %s on an irmill server. So does a link to irmill that is named %s, or %s-19 for that "
           "LLVM.\n\n"
           "It takes LLVM's own options, @FILE for a response file, and:\n",
           name, name, name, name);
    print_flags(tool, false);
    printf("\nThe local %s is run for options that the server does not know or support, and for:\n", name);
    print_flags(tool, true);
    fputs("\nIRMILL_SERVER names the server, and IRMILL_LLVM the LLVM when the program's name does not.\n"
          "IRMILL_FALLBACK=0 fails rather than run the local tool; IRMILL_VERBOSE=1 says why it is run.\n",
          stdout);
}

void about_print_version(const json_t *toolchain, Tool tool) {
    terminal_print(stdout, "LLVM version %s\n  The %s of irmill " IRMILL_VERSION ".\n  Default target: %s\n",
                   json_text_or_empty(toolchain, "llvm_version"), tool_name(tool),
                   json_text_or_empty(toolchain, "default_triple"));
    if (tool == TOOL_OPT)
        return;
    puts("\n  Registered Targets:");
    const json_t *targets = json_object_get(toolchain, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        terminal_print(stdout, "    %-11s - %s\n", json_text_or_empty(target, "name"),
                       json_text_or_empty(target, "description"));
    }
}

Problem *about_ask(Connection *connection, const char *llvm, json_t **toolchain) {
    g_autoptr(json_t) info = NULL;
    Problem *problem = connection_get(connection, "/v1/info", &info);
    if (problem)
        return problem;
    const char *wanted = llvm ? llvm : json_text_or_empty(info, "default_llvm");
    const json_t *toolchains = json_object_get(info, "toolchains");
    for (size_t i = 0; i < json_array_size(toolchains); i++)
        if (strcmp(json_text_or_empty(json_array_get(toolchains, i), "llvm"), wanted) == 0) {
            *toolchain = json_incref(json_array_get(toolchains, i));
            return NULL;
        }
    return problem_new(0, "usage", "the server has no LLVM '%s'", wanted);
}
