#include "server/triage/bundles/bug_report.h"

#include "schema/crash_bundle.h"
#include "server/jobs/cuda_call.h"
#include "server/triage/bundles/markdown.h"
#include "server/triage/bundles/stock_command.h"
#include "server/triage/bundles/wrong_code_texts.h"
#include "server/triage/module_form.h"

/* GitHub takes 65,536 characters in an issue. */
enum { LONGEST_MODULE = 16 * 1024, LONGEST_STACK = 16 * 1024, LONGEST_STDERR = 4096 };

char *bug_report_stack(const Crash *crash) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; crash_frame(crash, i); i++)
        g_string_append_printf(text, "#%-3zu %s\n", i, crash_frame(crash, i));
    return g_string_free(text, false);
}

static void add_summary(GString *report, const json_t *result, const Crash *crash) {
    static const char *const titles[] = {
        [STATUS_CRASH] = "Crash", [STATUS_TIMEOUT] = "Timeout", [STATUS_MEMORY] = "Out of memory"};
    const char *const facts[][2] = {{"Kind", crash_kind_name(crash)},
                                    {"Signal", crash->signal},
                                    {"Stage", crash_stage_name(crash)},
                                    {"Function", crash->function},
                                    {"irmill's signature", crash->signature}};
    Status status = STATUS_CRASH;
    status_from_name(json_get_text(result, "status"), &status);
    const char *place = crash->pass ? crash->pass : crash_stage_name(crash);
    g_string_append_printf(report, "# %s in ",
                           crash->kind == FAILURE_MISCOMPILE ? "Miscompile" : titles[status]);
    markdown_add_code(report, place ? place : "LLVM");
    g_string_append(report, "\n\n- LLVM: ");
    markdown_add_code(report, json_get_text(result, "llvm_version"));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *value = facts[i][1];
        if (value) {
            g_string_append_printf(report, "\n- %s: ", facts[i][0]);
            markdown_add_code(report, value);
        }
    }
    g_string_append_c(report, '\n');
}

static void add_blame(GString *report, const Reproducer *reproducer) {
    if (!request_has_plugins(reproducer->request))
        g_string_append(report, "\n## Report this to irmill, not to LLVM\n");
    g_string_append(report, "\nThe job failed in a part of irmill: ");
    markdown_add_code(report, reproducer->detail);
    g_string_append(report, ". Stock `opt` and `llc` do not have it, so this bundle has no script and no lit "
                            "test. `irmill replay` runs it again.\n");
}

static void add_blame_of_tool(GString *report, const Crash *crash) {
    g_string_append_printf(
        report,
        "\n## Report this to NVIDIA, not to LLVM\n\nThe job failed in `%s`, after LLVM had finished. "
        "The same request with `emit=ptx` gives the PTX, and `irmill replay` runs it again.\n",
        crash->pass);
}

static bool has_plugin_frame(const Crash *crash) {
    for (size_t i = 0; crash_frame(crash, i); i++)
        if (g_str_has_prefix(crash_frame(crash, i), PLUGIN_FRAME_PREFIX))
            return true;
    return false;
}

/* A plugin can spoil the module or the heap long before LLVM's own code fails. */
static void add_plugins(GString *report, const CrashRecord *record) {
    g_string_append(report, "\n## Report this to the plugin's authors, not to LLVM\n\nThe job loaded:\n");
    FOR_EACH_FILE (file, &record->request->files)
        if (request_loads_file(record->request, file)) {
            g_string_append(report, "\n- ");
            markdown_add_code(report, file->name);
            g_string_append_printf(report, ", with the SHA-256 `%s`", file->digest.hex);
        }
    g_string_append(report,
                    record->crash.kind == FAILURE_MISCOMPILE
                        ? "\n\n`irmill reduce` drops a plugin that the miscompile does not need, and only "
                          "such a case is one for LLVM."
                    : has_plugin_frame(&record->crash)
                        ? "\n\nThe stack runs through a plugin's code."
                        : "\n\nThe stack shows no code of a plugin, but one may have done harm earlier. "
                          "`irmill reduce` drops a plugin that the failure does not need, and only "
                          "such a case is one for LLVM.");
    g_string_append(report,
                    " `irmill replay` runs plugins in a sandbox, and with `--plugin` tries a new build. "
                    "The bundle's commands run them with all your rights.\n");
}

static void add_verdict(GString *report, const CrashRecord *record, const Reproducer *reproducer) {
    if (reproducer->verdict == VERDICT_CONFIRMED) {
        g_string_append(
            report,
            "\nirmill ran this module with these flags in jobs of its own that stand in for the tools, "
            "and saw the same failure. It did not run the tools themselves.\n");
        return;
    }
    g_string_append(report, "\n**Not confirmed.** This module and these flags were not seen to fail in the "
                            "same way in jobs that stand in for the tools: ");
    markdown_add_code(report, reproducer->detail);
    g_string_append(report, ". Check `reproduce.sh` before you file this.\n");
    if (record->request->trace)
        g_string_append(report,
                        "\nThe job that failed was traced, which the command is not. The fault may lie in "
                        "irmill's tracing, or in the time and memory that it takes.\n");
}

static void add_sights(GString *report, const CrashRecord *record, const Reproducer *reproducer) {
    static const char *const ways[] = {
        [WAY_AS_TOOL] = "On the system's heap",
        [WAY_AS_REQUEST] = "On the system's heap, set up as for an ordinary request",
        [WAY_NEW_WORKER] = "On the system's heap, in a newly started worker",
        [WAY_SCRIBBLED] =
            "On irmill's scribbled heap, which pads every block, and fills new ones with `0xA5` and "
            "freed ones with `0xDD`"};
    g_string_append_printf(
        report,
        "\n**This failure comes and goes**, as a misuse of memory does. The job that was recorded "
        "had %s heap. Jobs with this module and these flags gave:\n\n",
        record->request->heap == HEAP_SYSTEM ? "the system's" : "irmill's scribbled");
    for (Way way = 0; way < WAY_COUNT; way++)
        if (reproducer->sights[way] != SIGHT_NOT_TRIED)
            g_string_append_printf(report, "- %s: %s.\n", ways[way],
                                   reproducer->sights[way] == SIGHT_SHOWN ? "the same failure"
                                                                          : "not this failure");
    g_string_append(report,
                    "\nThe stock tools lay their memory out otherwise, so the command may or may not fail. "
                    "Valgrind or a build with AddressSanitizer can show a misuse of memory.\n");
}

static void add_module(GString *report, const Reproducer *reproducer, const char *file) {
    const Blob *module = reproducer->module;
    if (module_is_bitcode(module) || blob_size(module) > LONGEST_MODULE) {
        g_string_append_printf(report, "\n`%s` (%zu bytes) is attached.\n", file, blob_size(module));
        return;
    }
    g_string_append_printf(report, "\n`%s`:\n", file);
    markdown_add_block(report, reproducer_tools(reproducer).reads_mir ? "yaml" : "llvm", blob_bytes(module),
                       blob_size(module));
}

static void add_steps(GString *report, const CrashRecord *record, const Reproducer *reproducer,
                      const char *file) {
    bool has_files = reproducer->request->files.count;
    g_autofree char *input = g_strconcat(has_files ? "../" : "", file, NULL);
    g_autofree char *tools = stock_command(reproducer, &record->crash, input, SYNTAX_SHELL);
    g_autofree char *command = g_strconcat(has_files ? "cd " BUNDLE_FILES "\n" : "", tools, NULL);
    g_string_append(report, "\n## To reproduce\n");
    markdown_add_block(report, "sh", command, strlen(command));
    add_verdict(report, record, reproducer);
    if (reproducer_is_fickle(reproducer))
        add_sights(report, record, reproducer);
    else if (record->request->heap == HEAP_SCRIBBLED && reproducer->verdict != VERDICT_CONFIRMED)
        g_string_append(report,
                        "\nThe job that failed had irmill's scribbled heap, which the stock tools lack.\n");
    if (has_files)
        g_string_append(report, "\nThe folder `" BUNDLE_FILES "`, with the request's files, is attached.\n");
    if (reproducer->is_prepared)
        g_string_append(report,
                        "\nThe module is the input as it stood after irmill had linked its libraries and "
                        "run its own passes.\n");
    add_module(report, reproducer, file);
}

char *bug_report(const CrashRecord *record, const Reproducer *reproducer, const char *file) {
    const json_t *result = json_object_get(record->summary, "result");
    const Crash *crash = &record->crash;
    GString *report = g_string_new(NULL);
    add_summary(report, result, crash);
    markdown_add_section(report, "Made from", record->request->origin, LONGEST_STDERR);
    markdown_add_section(report, "Message", crash->message, LONGEST_STDERR);
    if (request_has_plugins(record->request))
        add_plugins(report, record);
    if (crash->kind == FAILURE_MISCOMPILE)
        wrong_code_add_answers(report, record, reproducer);
    if (cuda_call_is_blamed(crash)) {
        add_blame_of_tool(report, crash);
    } else if (reproducer->verdict == VERDICT_OURS) {
        add_blame(report, reproducer);
    } else if (crash->kind == FAILURE_MISCOMPILE) {
        wrong_code_add_steps(report, record, reproducer, file);
        add_module(report, reproducer, file);
    } else {
        add_steps(report, record, reproducer, file);
    }
    g_autofree char *stack = bug_report_stack(crash);
    markdown_add_section(report, "Standard error", json_get_text(result, "stderr"), LONGEST_STDERR);
    markdown_add_section(report, "Stack", stack, LONGEST_STACK);
    return markdown_finish(report);
}
