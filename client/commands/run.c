/* irmill run: a module in, what it prints or returns out, or else its first fault. */
#include "client/examination.h"
#include "client/options.h"
#include "client/terminal.h"

#include <unistd.h>

typedef struct {
    const char *name, *headline, *hint;
    Outcome outcome;
} Ending;

static const Ending *ending_of(const json_t *report) {
    static const Ending endings[] = {
        {"finished", NULL, NULL, OUTCOME_OK},
        {"undefined_behaviour", "undefined behaviour", NULL, OUTCOME_BAD_INPUT},
        {"deadlock", "deadlock", NULL, OUTCOME_BAD_INPUT},
        {"step_limit", "not finished", "--max-steps raises the limit", OUTCOME_INCONCLUSIVE},
        {NULL, "unsupported", NULL, OUTCOME_INCONCLUSIVE}};
    const Ending *ending = endings;
    while (ending->name && !g_str_equal(ending->name, json_text_or_empty(report, "outcome")))
        ending++;
    return ending;
}

static void print_frame(size_t number, const json_t *frame) {
    const char *function =
        json_is_string(frame) ? json_string_value(frame) : json_text_or_empty(frame, "function");
    terminal_print(stderr, "  #%-2zu %s", number, function);
    if (json_get_text(frame, "file"))
        terminal_print(stderr, " at %s:%" JSON_INTEGER_FORMAT, json_get_text(frame, "file"),
                       json_integer_value(json_object_get(frame, "line")));
    fputc('\n', stderr);
}

static void print_fault(const Examination *examination, const Ending *ending) {
    const json_t *report = examination->report, *stack = json_object_get(report, "stack");
    g_autofree char *place = examination_place(examination);
    terminal_print_styled(stderr, STYLE_BOLD, "%s: ", place);
    terminal_print_styled(stderr, ending->outcome == OUTCOME_BAD_INPUT ? STYLE_ERROR : STYLE_WARNING,
                          "%s: ", ending->headline);
    if (json_get_text(report, "function"))
        terminal_print(stderr, "in function '%s': ", json_get_text(report, "function"));
    terminal_print(stderr, "%s\n", json_text_or_empty(report, "message"));
    const char *instruction = json_get_text(report, "instruction");
    if (instruction)
        terminal_print(stderr, "    %s\n", instruction + strspn(instruction, " "));
    for (size_t i = 0; i < json_array_size(stack); i++)
        print_frame(i, json_array_get(stack, i));
    report_note(place, ending->hint);
}

static void note_dependence(const char *name, const json_t *depends_on) {
    g_auto(GStrv) items = json_to_texts(depends_on);
    g_autofree char *text = items ? g_strjoinv(", ", items) : g_strdup(json_string_value(depends_on));
    g_autofree char *note =
        text ? g_strconcat("another run might differ, since this one depends on ", text, NULL) : NULL;
    report_note(name, note);
}

static void print_run(const Examination *examination) {
    const json_t *report = examination->report;
    const char *printed = json_text_or_empty(report, "stdout"),
               *name = request_module_name(examination->request);
    g_autoptr(Blob) bytes = json_base64_decode(json_object_get(report, "stdout_base64"));
    terminal_write_data(bytes ? blob_bytes(bytes) : printed, bytes ? blob_size(bytes) : strlen(printed));
    json_int_t status = json_integer_value(json_object_get(report, "exit_status"));
    if (json_get_text(report, "value") && !json_object_get(report, "exit_status"))
        terminal_print(stdout, "%s%s\n", !*printed || g_str_has_suffix(printed, "\n") ? "" : "\n",
                       json_get_text(report, "value"));
    g_auto(GStrv) memory = json_to_texts(json_object_get(report, "memory"));
    for (char **contents = memory; contents && *contents; contents++)
        terminal_print(stdout, "%s\n", *contents);
    fflush(stdout);
    terminal_print(stderr, "%s", json_text_or_empty(report, "stderr"));
    g_autofree char *note =
        status ? g_strdup_printf("the program exited with status %" JSON_INTEGER_FORMAT, status) : NULL;
    report_note(name, note);
    if (ending_of(report)->headline)
        print_fault(examination, ending_of(report));
    note_dependence(name, json_object_get(report, "depends_on"));
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    g_autoptr(Request) request = request_new();
    request->action = ACTION_RUN;
    Outcome outcome;
    if (!options_parse(&run_command, arguments, NULL, request, &options, &outcome))
        return outcome;
    if (options.operands ? options.operands[1] != NULL : isatty(STDIN_FILENO))
        return options_fail(
            &options, problem_with_hint(problem_new(0, "usage", "irmill run takes one file"),
                                        g_strdup("--with links another, and --arguments gives arguments")));
    g_auto(Examination) examination =
        examination_make(options.connection, request, options.operands ? options.operands[0] : "-", NULL);
    outcome = examination_tell_compile(&examination);
    g_autoptr(json_t) line = options.json ? examination_to_json(&examination) : NULL;
    if (line)
        options_print_json(line);
    else if (examination.report)
        print_run(&examination);
    return examination.report ? ending_of(examination.report)->outcome : outcome;
}

const Command run_command = {
    .name = "run",
    .operands = "[FILE]",
    .summary = "Interpret a module, and report its first undefined behaviour",
    .examples = "  irmill run program.ll\n"
                "  irmill run --function gcd --arguments 12,18 numbers.ll\n"
                "  irmill run --passes 'default<O2>' program.ll\n",
    .actions = FOR_RUN,
    .run = run,
};
