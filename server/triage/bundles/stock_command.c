#include "server/triage/bundles/stock_command.h"

typedef struct {
    GString *text;
    CommandSyntax syntax;
    const Request *request; /* of the tool that is being added */
    const json_t *crash;
} Command;

static void add_word(Command *command, const char *word) {
    bool is_plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+,./:")];
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_c(command->text, ' ');
    for (const char *c = quoted; *c; c++) {
        bool for_lit = command->syntax == SYNTAX_LIT;
        if (for_lit && *c == '%')
            g_string_append_c(command->text, '%');
        g_string_append_c(command->text, for_lit && g_ascii_iscntrl(*c) ? ' ' : *c);
    }
}

static void add_option(Command *command, const char *name, const char *value) {
    g_autofree char *word = value ? g_strconcat("-", name, "=", value, NULL) : NULL;
    if (word)
        add_word(command, word);
}

static void add_switch(Command *command, const char *word, bool on) {
    if (on)
        add_word(command, word);
}

static bool names_one_of(const char *argument, const char *const *names) {
    const char *start = argument + strspn(argument, "-");
    g_autofree char *name = g_strndup(start, strcspn(start, "="));
    for (; start != argument && *names; names++)
        if (g_pattern_match_simple(*names, name))
            return true;
    return false;
}

static GStrv llvm_args_of(Tool tool, char *const *arguments) {
    static const char *const only_opt[] = {"codegen-opt-level",
                                           "debug-pass-manager",
                                           "debugify-each",
                                           "disable-builtin",
                                           "enable-debugify",
                                           "passes-ep-*",
                                           "disable-debug-info-type-map",
                                           "disable-loop-unrolling",
                                           "strip-debug",
                                           "module-summary",
                                           "module-hash",
                                           "preserve-bc-uselistorder",
                                           "preserve-ll-uselistorder",
                                           NULL};
    static const char *const only_llc[] = {"asm-verbose",          "show-mc-encoding",
                                           "preserve-as-comments", "binutils-version",
                                           "dwarf-directory",      "M",
                                           "output-asm-variant",   NULL};
    g_autoptr(GStrvBuilder) own = g_strv_builder_new();
    /* A word without a dash is the value of the option before it. */
    for (bool has_it = true; arguments && *arguments; arguments++) {
        if (**arguments == '-')
            has_it = !names_one_of(*arguments, tool == TOOL_OPT ? only_llc : only_opt);
        if (has_it)
            g_strv_builder_add(own, *arguments);
    }
    g_auto(GStrv) list = g_strv_builder_end(own);
    return *list ? g_steal_pointer(&list) : NULL;
}

Request *stock_request(const Reproducer *reproducer, Tool tool) {
    const Request *whole = reproducer->request;
    g_auto(GStrv) llvm_args = llvm_args_of(tool, whole->llvm_args);
    Request part = {.name = whole->name,
                    .triple = whole->triple,
                    .cpu = whole->cpu,
                    .features = whole->features,
                    .emit = whole->emit,
                    .llvm_args = llvm_args,
                    .remarks = whole->remarks,
                    .drop_in = whole->drop_in,
                    .timeout_ms = whole->timeout_ms,
                    .memory_mb = whole->memory_mb};
    if (tool == TOOL_OPT) {
        part.passes = whole->passes;
        part.data_layout = whole->data_layout;
        part.aa_pipeline = whole->aa_pipeline;
        part.verify_each = whole->verify_each;
        part.emit = emit_runs_codegen(whole->emit) ? EMIT_BITCODE : whole->emit;
    } else {
        part.codegen_opt_level = whole->codegen_opt_level;
        part.reloc = whole->reloc;
        part.code_model = whole->code_model;
        part.function_sections = whole->function_sections;
        part.data_sections = whole->data_sections;
    }
    return request_copy(&part);
}

static void add_llvm_args(Command *command) {
    /* LLVM 14 refuses an option that is given twice. */
    const char *cpu = command->request->cpu;
    for (char **argument = command->request->llvm_args; argument && *argument; argument++) {
        cpu = names_one_of(*argument, (const char *[]){"mcpu", NULL}) ? NULL : cpu;
        add_word(command, *argument);
    }
    add_option(command, "mcpu", cpu);
}

/* Only a failure that is about a limit gets one, which keeps the other commands portable. */
static void add_limits(Command *command) {
    const Request *request = command->request;
    const char *kind = json_get_text(command->crash, "kind");
    if (g_strcmp0(kind, "stack_overflow") == 0)
        g_string_append(command->text, " prlimit --stack=8388608");
    if (g_strcmp0(kind, "timeout") == 0 || g_strcmp0(kind, "memory") == 0)
        g_string_append_printf(command->text, " timeout %d.%03d prlimit --data=%" G_GINT64_FORMAT,
                               (int)(request->timeout_ms / 1000), (int)(request->timeout_ms % 1000),
                               (request->memory_mb + TOOL_DATA_MB) << 20);
}

static void start_tool(Command *command, Tool tool) {
    static const char *const names[] = {" opt", " llc"}, *const variables[] = {" \"$OPT\"", " \"$LLC\""};
    const Request *request = command->request;
    add_limits(command);
    g_string_append(command->text, (command->syntax == SYNTAX_SCRIPT ? variables : names)[tool]);
    add_option(command, "mtriple", request->triple);
    add_option(command, "mattr", request->features);
    add_llvm_args(command);
    add_option(command, "pass-remarks", request->remarks);
    add_option(command, "pass-remarks-missed", request->remarks);
    add_option(command, "pass-remarks-analysis", request->remarks);
}

static void add_opt(Command *command) {
    const Request *request = command->request;
    start_tool(command, TOOL_OPT);
    add_option(command, "passes", request->passes);
    add_option(command, "data-layout", request->data_layout);
    add_option(command, "aa-pipeline", request->aa_pipeline);
    add_switch(command, "-verify-each", request->verify_each);
    add_switch(command, "-S", request->emit == EMIT_IR);
}

static void add_llc(Command *command) {
    const Request *request = command->request;
    start_tool(command, TOOL_LLC);
    const char *level = request_field_named("codegen_opt_level")->choices[request->codegen_opt_level];
    add_option(command, "O", request->codegen_opt_level == CODEGEN_O2 ? NULL : level);
    add_option(command, "relocation-model", request->reloc);
    add_option(command, "code-model", request->code_model);
    add_switch(command, "-function-sections", request->function_sections);
    add_switch(command, "-data-sections", request->data_sections);
    add_switch(command, "-filetype=obj", request->emit == EMIT_OBJ);
}

static void add_tool(Command *command, const Reproducer *reproducer, Tool tool) {
    g_autoptr(Request) request = stock_request(reproducer, tool);
    command->request = request;
    (tool == TOOL_OPT ? add_opt : add_llc)(command);
    command->request = NULL;
}

char *stock_command(const Reproducer *reproducer, const json_t *crash, const char *input,
                    CommandSyntax syntax) {
    Command command = {.text = g_string_new(NULL), .syntax = syntax, .crash = crash};
    add_tool(&command, reproducer, reproducer->runs_opt ? TOOL_OPT : TOOL_LLC);
    g_string_append_printf(command.text, " %s", input);
    if (reproducer->runs_opt && emit_runs_codegen(reproducer->request->emit)) {
        g_string_append(command.text, " |");
        add_tool(&command, reproducer, TOOL_LLC);
    }
    g_string_append(command.text, " -o /dev/null");
    return g_strchug(g_string_free(command.text, false));
}
