#include "client/options.h"

#include "client/path_flags.h"
#include "client/report.h"
#include "client/terminal.h"
#include "support/nearest.h"

enum { HELP_INDENT = 30, HELP_WIDTH = 100 };

/* The request's flags, generated from the table of fields. GOption gathers each one's values, in order. */
typedef struct {
    const RequestField **fields;
    GOptionEntry *entries;
    GStrv *values;
    gboolean *switches;
} RequestFlags;

static bool takes_many(const RequestField *field) {
    return field->type == FIELD_LIST || field->type == FIELD_FILES;
}

static char *field_help(const RequestField *field) {
    GString *help = g_string_new(field->help);
    for (size_t i = 0; field->choices && field->choices[i]; i++)
        g_string_append_printf(help, "%s%s%s", i ? ", " : ": ", field->choices[i],
                               !i && field->type == FIELD_ENUM ? " (default)" : "");
    g_string_append(help, takes_many(field) ? "; may be repeated" : "");
    return g_string_free(help, false);
}

static RequestFlags request_flags_new(size_t count, unsigned actions) {
    RequestFlags flags = {g_new0(const RequestField *, count), g_new0(GOptionEntry, count + 1),
                          g_new0(GStrv, count), g_new0(gboolean, count)};
    size_t taken = 0;
    for (const RequestField *field = request_fields; field < request_fields + count; field++) {
        if (field->has_no_flag || (field->only_for && !(field->only_for & actions)))
            continue;
        size_t i = taken++;
        flags.fields[i] = field;
        bool is_switch = field->type == FIELD_FLAG;
        flags.entries[i] =
            (GOptionEntry){.long_name = request_flag_name(field),
                           .arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
                           .arg_data = is_switch ? (void *)&flags.switches[i] : &flags.values[i],
                           .description = field_help(field),
                           .arg_description = field->value_name};
    }
    return flags;
}

static void request_flags_clear(RequestFlags *flags) {
    for (size_t i = 0; flags->entries[i].long_name; i++) {
        g_free((char *)flags->entries[i].long_name);
        g_free((char *)flags->entries[i].description);
        g_strfreev(flags->values[i]);
    }
    g_free((void *)flags->fields);
    g_free(flags->entries);
    g_free(flags->values);
    g_free(flags->switches);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RequestFlags, request_flags_clear)

/* Saying the same twice loses nothing. */
static Problem *check_one_value(const char *flag, char *const *values) {
    for (char *const *value = values; value && *value; value++)
        if (strcmp(*value, *values) != 0)
            return problem_new(0, "usage", "--%s can be given once, but is both '%s' and '%s'", flag, *values,
                               *value);
    return NULL;
}

static Problem *request_flags_apply(const RequestFlags *flags, Request *request) {
    Problem *problem = NULL;
    for (size_t i = 0; flags->entries[i].long_name && !problem; i++) {
        if (flags->switches[i])
            problem = request_set_from_text(request, flags->fields[i]->name, NULL);
        else if (!takes_many(flags->fields[i]))
            problem = check_one_value(flags->entries[i].long_name, flags->values[i]);
        for (char **value = flags->values[i]; value && *value && !problem; value++)
            problem = request_set_from_flag(request, flags->fields[i], *value);
    }
    return problem;
}

static void print_flag(const GOptionEntry *entry) {
    int column = entry->short_name ? printf("  -%c, ", entry->short_name) : printf("  ");
    column += printf("--%s %s", entry->long_name, entry->arg_description ? entry->arg_description : "");
    g_auto(GStrv) words = g_strsplit(entry->description, " ", -1);
    for (char **word = words; *word; word++) {
        if (column + 1 + strlen(*word) > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%s", MAX(HELP_INDENT - column, 1), "", *word);
    }
    putchar('\n');
}

static void print_help(const Command *command, const GOptionEntry *const *tables) {
    printf("Usage: irmill %s [OPTION]...%s%s\n\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    for (; *tables; tables++) {
        if ((*tables)->long_name)
            putchar('\n');
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++)
            print_flag(entry);
    }
    printf("\nExamples:\n%s", command->examples);
}

/* For the flags of opt, llc and clang that are spelt like none of ours. */
static const char *habit_hint(const char *typed) {
    static const char *const habits[][2] = {
        {"-O?", "--passes 'default<O2>' optimises, and --codegen-opt-level is llc's -O"},
        {"-S", "--emit ir is the default, and --emit asm gives assembly"},
        {"-c", "--emit obj gives an object file"},
        {"*-filetype*", "--emit chooses the kind of output"},
        {"*-mattr*", "--features is -mattr"}};
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
        if (g_pattern_match_simple(habits[i][0], typed))
            return habits[i][1];
    return NULL;
}

static char *nearest_flag_hint(const char *typed, const GOptionEntry *const *tables) {
    g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
    Nearest nearest = {.typed = name + strspn(name, "-")};
    for (; *tables; tables++)
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++)
            nearest_consider(&nearest, entry->long_name);
    return g_strdup_printf("did you mean '--%s'?", nearest.best);
}

/* People type -j8, as for make, which GLib would read as two switches. */
static GStrv with_job_count_apart(char **arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (bool is_flag = true; *arguments; arguments++) {
        is_flag = is_flag && strcmp(*arguments, "--") != 0;
        if (is_flag && g_str_has_prefix(*arguments, "-j") && g_ascii_isdigit((*arguments)[2]))
            g_strv_builder_add_many(builder, "-j", *arguments + 2, NULL);
        else
            g_strv_builder_add(builder, *arguments);
    }
    return g_strv_builder_end(builder);
}

static Problem *parse_tables(char **arguments, const GOptionEntry *const *tables, bool compiles,
                             GStrv *operands) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    for (size_t i = 0; tables[i]; i++)
        g_option_context_add_main_entries(context, tables[i], NULL);
    const GOptionEntry rest[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, operands, NULL, NULL}, {0}};
    g_option_context_add_main_entries(context, rest, NULL);
    g_auto(GStrv) copy = with_job_count_apart(arguments);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse_strv(context, &copy, &error))
        return NULL;
    const char *flag = strchr(error->message, '-');
    if (!flag || !g_error_matches(error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
        return problem_new(0, "usage", "%s", error->message);
    const char *habit = compiles ? habit_hint(flag) : NULL;
    return problem_with_hint(problem_new(0, "usage", "irmill %s has no option '%s'", arguments[0], flag),
                             habit ? g_strdup(habit) : nearest_flag_hint(flag, tables));
}

static bool is_repeatable(const GOptionEntry *entry) {
    return entry->arg == G_OPTION_ARG_FILENAME_ARRAY || entry->arg == G_OPTION_ARG_STRING_ARRAY;
}

/* GOption keeps only a flag's last value, so this reads the arguments again and gathers them all. */
static Problem *check_repeats(char **arguments, const GOptionEntry *const *tables) {
    g_autoptr(GArray) flags = g_array_new(false, false, sizeof(GOptionEntry));
    for (; *tables; tables++)
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++)
            g_array_append_val(flags, *entry);
    g_autofree GOptionEntry *gathering = g_new0(GOptionEntry, flags->len + 1);
    g_autofree GStrv *values = g_new0(GStrv, flags->len);
    for (size_t i = 0; i < flags->len; i++) {
        gathering[i] = g_array_index(flags, GOptionEntry, i);
        if (gathering[i].arg != G_OPTION_ARG_NONE) {
            gathering[i].arg = G_OPTION_ARG_FILENAME_ARRAY;
            gathering[i].arg_data = &values[i];
        }
    }
    g_auto(GStrv) operands = NULL;
    Problem *problem = parse_tables(arguments, (const GOptionEntry *[]){gathering, NULL}, false, &operands);
    for (size_t i = 0; i < flags->len; i++) {
        if (!problem && !is_repeatable(&g_array_index(flags, GOptionEntry, i)))
            problem = check_one_value(gathering[i].long_name, values[i]);
        g_strfreev(values[i]);
    }
    return problem;
}

static Problem *check_shared(const Command *command, const Options *options, int64_t deadline_ms) {
    if (options->operands && !command->operands)
        return problem_new(0, "usage", "irmill %s takes only options, not '%s'", command->name,
                           options->operands[0]);
    if (deadline_ms < 0 || deadline_ms > G_MAXINT)
        return problem_new(0, "usage", "--deadline-ms must be from 0 to %d", G_MAXINT);
    return NULL;
}

bool options_parse(const Command *command, char **arguments, const GOptionEntry *own, Request *request,
                   Options *options, Outcome *outcome) {
    g_autofree char *server = NULL;
    gint64 deadline_ms = 0;
    gboolean help = false;
    const GOptionEntry none[] = {{0}};
    const GOptionEntry shared[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print the server's reply as one line of JSON",
         NULL},
        {"server", 0, 0, G_OPTION_ARG_FILENAME, &server,
         "The server's URL, or unix:PATH; by default IRMILL_SERVER, else " CONNECTION_DEFAULT_SERVER, "URL"},
        {"deadline-ms", 0, 0, G_OPTION_ARG_INT64, &deadline_ms, "How long to wait for each reply", "MS"},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Print this help", NULL},
        {0}};
    g_auto(RequestFlags) flags = request_flags_new(request ? request_field_count : 0, command->actions);
    const GOptionEntry *const tables[] = {own ? own : none, flags.entries, shared, NULL};
    Problem *problem = parse_tables(arguments, tables, request != NULL, &options->operands);
    if (!problem && help) {
        print_help(command, tables);
        *outcome = OUTCOME_OK;
        return false;
    }
    problem = problem ? problem : check_repeats(arguments, tables);
    problem = problem ? problem : check_shared(command, options, deadline_ms);
    problem = problem ? problem : request_flags_apply(&flags, request);
    problem = problem ? problem : connection_open(server, deadline_ms, &options->connection);
    *outcome = problem ? options_fail(options, problem) : OUTCOME_OK;
    return *outcome == OUTCOME_OK;
}

void options_clear(Options *options) {
    connection_free(options->connection);
    g_strfreev(options->operands);
}

void options_print_json(const json_t *value) {
    g_autofree char *text = json_to_text(value);
    terminal_write_data(text, strlen(text));
    terminal_write_data("\n", 1);
}

Outcome options_fail(const Options *options, Problem *problem) {
    if (options->json) {
        g_autoptr(json_t) json = problem_to_json(problem);
        options_print_json(json);
    }
    return report_problem(problem);
}
