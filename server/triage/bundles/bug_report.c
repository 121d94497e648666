#include "server/triage/bundles/bug_report.h"

#include "server/triage/bundles/stock_command.h"

/* GitHub takes 65,536 characters in an issue. */
enum { LONGEST_MODULE = 16 * 1024, LONGEST_STACK = 16 * 1024, LONGEST_STDERR = 4096 };

char *bug_report_stack(const json_t *crash) {
    const json_t *stack = json_object_get(crash, "stack");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; json_is_string(json_array_get(stack, i)); i++)
        g_string_append_printf(text, "#%-3zu %s\n", i, json_string_value(json_array_get(stack, i)));
    return g_string_free(text, false);
}

/* Longer than any run of backticks in the text, so that nothing in it can close the code. */
static char *fence_for(const char *text, size_t least) {
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        least = MAX(least, strspn(run, "`") + 1);
    return g_strnfill(least, '`');
}

static void add_code(GString *report, const char *text) {
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n", ' '), *fence = fence_for(text, 1);
    const char *pad = fence[1] ? " " : "";
    g_string_append_printf(report, "%s%s%s%s%s", fence, pad, line, pad, fence);
}

static void add_block(GString *report, const char *language, const char *bytes, size_t size) {
    g_autofree char *text = g_strchomp(g_utf8_make_valid(bytes, (gssize)size)), *fence = fence_for(text, 3);
    g_string_append_printf(report, "\n%s%s\n%s\n%s\n", fence, language, text, fence);
}

static void add_section(GString *report, const char *heading, const char *text, size_t longest) {
    if (!text || !*text)
        return;
    g_string_append_printf(report, "\n## %s\n", heading);
    add_block(report, "", text, strnlen(text, longest));
    if (strlen(text) > longest)
        g_string_append(report, "\nThe rest is in `crash.json`.\n");
}

static void add_summary(GString *report, const json_t *result, const json_t *crash) {
    static const char *const titles[] = {
        [STATUS_CRASH] = "Crash", [STATUS_TIMEOUT] = "Timeout", [STATUS_MEMORY] = "Out of memory"};
    static const char *const facts[][2] = {{"Kind", "kind"},
                                           {"Signal", "signal"},
                                           {"Stage", "stage"},
                                           {"Function", "function"},
                                           {"irmill's signature", "signature"}};
    Status status = STATUS_CRASH;
    status_from_name(json_get_text(result, "status"), &status);
    const char *place = json_get_text(crash, json_get_text(crash, "pass") ? "pass" : "stage");
    g_string_append_printf(report, "# %s in ", titles[status]);
    add_code(report, place ? place : "LLVM");
    g_string_append(report, "\n\n- LLVM: ");
    add_code(report, json_get_text(result, "llvm_version"));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *value = json_get_text(crash, facts[i][1]);
        if (value) {
            g_string_append_printf(report, "\n- %s: ", facts[i][0]);
            add_code(report, value);
        }
    }
    g_string_append_c(report, '\n');
}

static void add_blame(GString *report, const Reproducer *reproducer) {
    g_string_append(report,
                    "\n## Report this to irmill, not to LLVM\n\nThe job failed in a part of irmill: ");
    add_code(report, reproducer->detail);
    g_string_append(report, ". Stock `opt` and `llc` do not have it, so this bundle has no script and no lit "
                            "test. `irmill replay` runs it again.\n");
}

static void add_verdict(GString *report, const CrashRecord *record, const Reproducer *reproducer) {
    if (reproducer->verdict == VERDICT_CONFIRMED) {
        g_string_append(report,
                        "\nirmill ran this module with these flags in jobs of its own, one for each tool, "
                        "and saw the same failure. It did not run the tools themselves.\n");
        return;
    }
    g_string_append(
        report, "\n**Not confirmed.** This module and these flags were not seen to fail in the same way: ");
    add_code(report, reproducer->detail);
    g_string_append(report, ". Check `reproduce.sh` before you file this.\n");
    if (record->request->trace)
        g_string_append(report,
                        "\nThe job that failed was traced, which the command is not. The fault may lie in "
                        "irmill's tracing, or in the time and memory that it takes.\n");
}

static void add_heap(GString *report, const CrashRecord *record, const Reproducer *reproducer) {
    if (reproducer->depends_on_heap)
        g_string_append_printf(
            report,
            "\n**This failure depends on the heap.** Jobs with this module and these flags showed it %s "
            "irmill's "
            "scribbled heap, which pads every block, and fills new ones with `0xA5` and freed ones with "
            "`0xDD`. "
            "The stock tools lay their memory out otherwise, so the command may or may not fail. Valgrind or "
            "a build with AddressSanitizer can show a misuse of memory.\n",
            reproducer->verdict == VERDICT_CONFIRMED ? "on the system's heap, but not on" : "only on");
    else if (record->request->heap == HEAP_SCRIBBLED && reproducer->verdict != VERDICT_CONFIRMED)
        g_string_append(report,
                        "\nThe job that failed had irmill's scribbled heap, which the stock tools lack.\n");
}

static void add_steps(GString *report, const CrashRecord *record, const Reproducer *reproducer,
                      const char *file) {
    g_autofree char *command = stock_command(reproducer, crash_record_crash(record), file, SYNTAX_SHELL);
    g_string_append(report, "\n## To reproduce\n");
    add_block(report, "sh", command, strlen(command));
    add_verdict(report, record, reproducer);
    add_heap(report, record, reproducer);
    if (reproducer->is_prepared)
        g_string_append(report,
                        "\nThe module is the input as it stood after irmill had linked its libraries and "
                        "run its own passes.\n");
    const Blob *module = reproducer->module;
    if (module_is_bitcode(module) || blob_size(module) > LONGEST_MODULE) {
        g_string_append_printf(report, "\n`%s` (%zu bytes) is attached.\n", file, blob_size(module));
        return;
    }
    g_string_append_printf(report, "\n`%s`:\n", file);
    add_block(report, "llvm", blob_bytes(module), blob_size(module));
}

char *bug_report(const CrashRecord *record, const Reproducer *reproducer, const char *file) {
    const json_t *result = json_object_get(record->summary, "result"), *crash = crash_record_crash(record);
    GString *report = g_string_new(NULL);
    add_summary(report, result, crash);
    add_section(report, "Message", json_get_text(crash, "message"), LONGEST_STDERR);
    if (reproducer->verdict == VERDICT_OURS)
        add_blame(report, reproducer);
    else
        add_steps(report, record, reproducer, file);
    g_autofree char *stack = bug_report_stack(crash);
    add_section(report, "Standard error", json_get_text(result, "stderr"), LONGEST_STDERR);
    add_section(report, "Stack", stack, LONGEST_STACK);
    return g_string_free(report, false);
}
