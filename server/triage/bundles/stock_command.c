#include "server/triage/bundles/stock_command.h"

#include "server/triage/bundles/stock_options.h"
#include "support/shell.h"

typedef struct {
    GString *text;
    CommandSyntax syntax;
    const Request *request; /* of the tool that is being added */
    const Crash *crash;
} Command;

static void add_word(Command *command, const char *word) {
    g_autofree char *quoted = shell_word(word);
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

/* The options of a plugin are known to opt 14 only through -load, and to a following llc likewise. */
static GStrv libraries_to_load(const Request *request, bool with_plugins) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **name = request->load; name && *name; name++)
        g_strv_builder_add(builder, *name);
    for (char **name = request->plugins; with_plugins && name && *name; name++)
        if (!request->load || !g_strv_contains((const char *const *)request->load, *name))
            g_strv_builder_add(builder, *name);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return *names ? g_steal_pointer(&names) : NULL;
}

Request *stock_request(const Reproducer *reproducer, Tool tool) {
    const Request *whole = reproducer->request;
    if (tool == TOOL_CLANG)
        return request_copy(whole);
    const StockTools tools = reproducer_tools(reproducer);
    g_auto(GStrv) llvm_args = stock_options_for(tool, whole);
    bool takes_plugins = tool == TOOL_OPT || reproducer->llc_takes_plugins;
    g_auto(GStrv) load = libraries_to_load(whole, llvm_args || !takes_plugins);
    Request part = {.name = whole->name,
                    .plugins = takes_plugins ? whole->plugins : NULL,
                    .load = load,
                    .triple = whole->triple,
                    .cpu = whole->cpu,
                    .features = whole->features,
                    .emit = whole->emit,
                    .files = whole->files,
                    .with = tool == TOOL_OPT || !tools.runs_opt ? whole->with : NULL,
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
        part.emit = tools.runs_llc ? EMIT_BITCODE : whole->emit;
    } else {
        part.passes = tools.reads_mir ? whole->passes : NULL;
        part.codegen_opt_level = whole->codegen_opt_level;
        part.reloc = whole->reloc;
        part.code_model = whole->code_model;
        part.function_sections = whole->function_sections;
        part.data_sections = whole->data_sections;
    }
    return request_copy(&part);
}

static void add_words(Command *command, char *const *words) {
    for (; words && *words; words++)
        add_word(command, *words);
}

/* For a field that `llvm_args` overrides. Older tools refuse an option that is given twice. */
static void add_default(Command *command, const char *name, const char *value) {
    g_auto(GStrv) given = stock_options_named(command->request->llvm_args, name);
    add_option(command, name, given ? NULL : value);
}

/* Only a failure that is about a limit gets one, which keeps the other commands portable. */
static void add_limits(Command *command) {
    const Request *request = command->request;
    if (command->crash->kind == FAILURE_STACK_OVERFLOW)
        g_string_append(command->text, " prlimit --stack=8388608");
    if (crash_met_a_limit(command->crash))
        g_string_append_printf(command->text, " timeout %d.%03d prlimit --data=%" G_GINT64_FORMAT,
                               (int)(request->timeout_ms / 1000), (int)(request->timeout_ms % 1000),
                               (request->memory_mb + TOOL_DATA_MB) << 20);
}

/* The dynamic loader would search for a bare name. */
static void add_libraries(Command *command, const char *option, char *const *names) {
    for (; names && *names; names++) {
        g_autofree char *path = g_strconcat("./", *names, NULL);
        add_option(command, option, path);
    }
}

static void add_program(Command *command, Tool tool) {
    static const char *const names[] = {" opt", " llc", " clang"};
    static const char *const variables[] = {" \"$OPT\"", " \"$LLC\"", " \"$CLANG\""};
    g_string_append(command->text, (command->syntax == SYNTAX_SCRIPT ? variables : names)[tool]);
}

static void start_tool(Command *command, Tool tool) {
    const Request *request = command->request;
    add_limits(command);
    add_program(command, tool);
    add_libraries(command, "load", request->load);
    add_libraries(command, "load-pass-plugin", request->plugins);
    add_option(command, "mtriple", request->triple);
    add_option(command, "mattr", request->features);
    add_words(command, request->llvm_args);
    add_default(command, "mcpu", request->cpu);
    add_default(command, "pass-remarks", request->remarks);
    add_default(command, "pass-remarks-missed", request->remarks);
    add_default(command, "pass-remarks-analysis", request->remarks);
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
    add_option(command, "passes", request->passes);
    add_option(command, "relocation-model", request->reloc);
    add_option(command, "code-model", request->code_model);
    add_switch(command, "-function-sections", request->function_sections);
    add_switch(command, "-data-sections", request->data_sections);
    add_switch(command, "-filetype=obj", request->emit == EMIT_OBJ);
}

static void add_clang(Command *command) {
    const Request *request = command->request;
    add_limits(command);
    add_program(command, TOOL_CLANG);
    add_word(command, "-cc1");
    add_words(command, request->cc1);
    add_libraries(command, "fpass-plugin", request->plugins);
    for (char **option = request->llvm_args; option && *option; option++)
        add_words(command, (char *[]){"-mllvm", *option, NULL});
    add_word(command, request->emit == EMIT_OBJ   ? "-emit-obj"
                      : request->emit == EMIT_ASM ? "-S"
                                                  : "-emit-llvm");
}

static bool is_as_linker_got_it(const Reproducer *reproducer) {
    const NamedFile *file =
        file_set_find(&reproducer->request->files, request_module_name(reproducer->request));
    return file && g_str_equal(file->digest.hex, blob_digest(reproducer->module)->hex);
}

/* With an index, clang reads only bitcode that has a summary, and looks it up by its name. Returns that name,
 * for g_free, or NULL if there is no index. */
static char *add_thin_module(Command *command, const Reproducer *reproducer, const char *input) {
    if (!stock_option_value(reproducer->request->cc1, "fthinlto-index"))
        return NULL;
    char *name = g_strcanon(g_path_get_basename(request_module_name(reproducer->request)),
                            G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
    if (*name == '-')
        *name = '_';
    if (is_as_linker_got_it(reproducer))
        return name;
    add_program(command, TOOL_OPT);
    g_string_append_printf(command->text, " -module-summary %s -o %s &&", input, name);
    return name;
}

static void add_tool(Command *command, const Reproducer *reproducer, Tool tool) {
    g_autoptr(Request) request = stock_request(reproducer, tool);
    command->request = request;
    (tool == TOOL_OPT ? add_opt : tool == TOOL_LLC ? add_llc : add_clang)(command);
    command->request = NULL;
}

static void add_llvm_link(Command *command, const Request *request, const char *input) {
    command->request = request;
    add_limits(command);
    g_string_append(command->text, command->syntax == SYNTAX_SCRIPT ? " \"$LLVM_LINK\"" : " llvm-link");
    /* The one option that decides whether a module can be read. */
    g_auto(GStrv) options = stock_options_named(request->llvm_args, "opaque-pointers");
    add_words(command, options);
    g_string_append_printf(command->text, " %s", input);
    for (char **name = request->with; *name; name++) {
        g_autofree char *path = g_strconcat("./", *name, NULL); /* it may start with - or @ */
        add_word(command, path);
    }
    g_string_append(command->text, " |");
}

char *stock_tool_command(const Reproducer *reproducer, const Crash *crash, Tool tool, CommandSyntax syntax) {
    Command command = {.text = g_string_new(NULL), .syntax = syntax, .crash = crash};
    add_tool(&command, reproducer, tool);
    return g_strchug(g_string_free(command.text, false));
}

char *stock_command(const Reproducer *reproducer, const Crash *crash, const char *input,
                    CommandSyntax syntax) {
    Command command = {.text = g_string_new(NULL), .syntax = syntax, .crash = crash};
    const StockTools tools = reproducer_tools(reproducer);
    if (tools.runs_llvm_link)
        add_llvm_link(&command, reproducer->request, input);
    g_autofree char *thin = add_thin_module(&command, reproducer, input);
    add_tool(&command, reproducer, reproducer_first_tool(reproducer));
    if (!tools.runs_llvm_link)
        g_string_append_printf(command.text, " %s", thin ? thin : input);
    if (tools.runs_opt && tools.runs_llc) {
        g_string_append(command.text, " |");
        add_tool(&command, reproducer, TOOL_LLC);
    }
    g_string_append(command.text, " -o /dev/null");
    return g_strchug(g_string_free(command.text, false));
}
