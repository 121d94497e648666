#include "server/worker/check/endings.h"

#include "schema/check.h"
#include "server/worker/check/refinement.h"
#include "server/worker/check/undefined_calls.h"
#include "server/worker/check/visible_memory.h"
#include "server/worker/interpreter/entry.h"
#include "server/worker/interpreter/notation.h"

enum { SHOWN_BEFORE = 100, SHOWN_CHARACTERS = 200 };

static char *describe_ending(const Trial *trial, Machine *m) {
    const Run *run = &m->run;
    const char *function =
        m->thread->frames->len ? thread_frame(m->thread)->function->name : trial->function->name;
    if (run->outcome == OUTCOME_UNDEFINED)
        return g_strdup_printf("undefined behaviour in @%s: %s", function, run->message);
    if (run->outcome == OUTCOME_DEADLOCK)
        return g_strdup_printf("a deadlock: %s", run->message);
    if (run->outcome == OUTCOME_STEP_LIMIT)
        return g_strdup_printf("no end after %" G_GUINT64_FORMAT " steps, in @%s", m->most_steps, function);
    if (run->has_exited)
        return run->exit_status.flags & CELL_UNDEF
                   ? g_strdup("an exit status that is undef")
                   : g_strdup_printf("exit status %u", (unsigned)(run->exit_status.bits & UINT8_MAX));
    if (!machine_result(m))
        return g_strdup("a return");
    GString *text = g_string_new(NULL);
    notation_append(m, text, trial->function->result_type, machine_result(m));
    return g_string_free(text, false);
}

static void note_endings(Trial *trial, const char *message) {
    trial_note_difference(trial, g_strdup(message), describe_ending(trial, trial->source),
                          describe_ending(trial, trial->target));
}

static char *line_at(const GString *output, size_t start) {
    const char *end = memchr(output->str + start, '\n', output->len - start);
    size_t length = end ? (size_t)(end - output->str) - start : output->len - start;
    return start == output->len
               ? g_strdup("the end of the output")
               : g_utf8_make_valid(output->str + start, (gssize)MIN(length, SHOWN_CHARACTERS));
}

static bool is_certain(const Machine *m, size_t stream, size_t offset) {
    return !m->run.certain_output[stream] || offset + 1 < m->run.certain_output[stream];
}

static void compare_output(Trial *trial, size_t stream) {
    const GString *expected = trial->source->output[stream], *got = trial->target->output[stream];
    if (g_string_equal(expected, got))
        return;
    size_t same = 0, start = 0, line = 1;
    while (same < MIN(expected->len, got->len) && expected->str[same] == got->str[same])
        if (expected->str[same++] == '\n') {
            start = same;
            line++;
        }
    start = MAX(start + SHOWN_BEFORE, same) - SHOWN_BEFORE;
    if (is_certain(trial->source, stream, same) && is_certain(trial->target, stream, same))
        trial_note_difference(
            trial, g_strdup_printf("line %zu of the %s differs", line, stream ? "standard error" : "output"),
            line_at(expected, start), line_at(got, start));
    else
        trial->finding.is_uncertain = true;
}

static Cell status_of(const Machine *m) {
    Cell status = m->run.exit_status;
    return (Cell){.bits = status.bits & UINT8_MAX,
                  .open = status.open & UINT8_MAX,
                  .flags = status.open & UINT8_MAX ? status.flags : 0};
}

void endings_compare(Trial *trial) {
    static const char *const faults[] = {
        [OUTCOME_UNDEFINED] = "the passes have brought in undefined behaviour",
        [OUTCOME_DEADLOCK] = "the program no longer ends, since its threads wait for each other",
        [OUTCOME_STEP_LIMIT] = "the run no longer ends"};
    Machine *source = trial->source, *target = trial->target;
    if (target->run.outcome != OUTCOME_FINISHED)
        note_endings(trial, faults[target->run.outcome]);
    if (trial->finding.message)
        return;
    for (size_t stream = 0; stream < G_N_ELEMENTS(source->output); stream++)
        compare_output(trial, stream);
    undefined_calls_check_all_made(trial);
    const Cell *expected = machine_result(source), *got = machine_result(target);
    if (source->run.has_exited != target->run.has_exited)
        note_endings(trial, "the run ends in another way");
    else if (source->run.has_exited && !cell_refines(trial, status_of(source), status_of(target)))
        note_endings(trial, "the exit status differs");
    else if (expected && got && !value_refines(trial, trial->function->result_type, expected, got))
        note_endings(trial, CHECK_RESULT_DIFFERS);
    else if (!source->run.has_exited && !trial->finding.message)
        visible_memory_compare(trial, expected, got);
}
