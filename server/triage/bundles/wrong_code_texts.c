#include "server/triage/bundles/wrong_code_texts.h"

#include "schema/crash_bundle.h"
#include "server/triage/bundles/markdown.h"
#include "server/triage/bundles/stock_command.h"

enum { LONGEST_ANSWER = 4096, LONGEST_DRIVER = 8192 };

/* That of the reproducer, whose call may differ from the record's. */
static const json_t *check_of(const CrashRecord *record, const Reproducer *reproducer) {
    const json_t *reports = json_object_get(json_object_get(record->summary, "result"), "reports");
    return reproducer->showing.check ? reproducer->showing.check : json_object_get(reports, "check");
}

static char *answers_text(const json_t *check) {
    return g_strdup_printf("call      @%s(%s)\nexpected  %s\ngot       %s",
                           json_text_or_empty(check, "function"), json_text_or_empty(check, "arguments"),
                           json_text_or_empty(check, "expected"), json_text_or_empty(check, "got"));
}

static char *caveat_of(const Reproducer *reproducer) {
    if (reproducer->verdict != VERDICT_CONFIRMED)
        return g_strconcat("Not confirmed: ", reproducer->detail, NULL);
    return g_strdup(reproducer->showing.why_hidden);
}

/* The texts are the module's and the job's, so they must not steer a terminal. */
static void add_saying(GString *script, const char *text) {
    g_autofree char *plain = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_ANSWER));
    for (char *c = plain; *c; c++)
        if (g_ascii_iscntrl(*c) && *c != '\n')
            *c = '?';
    g_autofree char *quoted = g_shell_quote(plain);
    g_string_append_printf(script, "printf '%%s\\n' %s\n", quoted);
}

static void add_runner(GString *script, const Reproducer *reproducer) {
    const Showing *showing = &reproducer->showing;
    g_autofree char *options = NULL;
    /* The one option that decides whether a module can be read. */
    for (char **word = reproducer->request->llvm_args; !options && word && *word; word++)
        options =
            g_str_equal(*word + strspn(*word, "-"), "opaque-pointers") ? g_strdup(" -opaque-pointers") : NULL;
    g_string_append_printf(
        script, "\nplain_object() {\n    \"$LLC\"%s -O0 -filetype=obj \"$1\" -o \"$2\" || exit 2\n}\n",
        options ? options : "");
    g_string_append_printf(
        script,
        "\n# Links NAME.o and runs it, outside any sandbox. What is only declared is not needed for this "
        "call.\n"
        "answer() {\n"
        "    ${CC:-cc} -no-pie \"$1.o\"%s%s -lm -pthread -Wl,--unresolved-symbols=ignore-all -o \"$1\" ||\n"
        "        { echo 'Cannot tell: this machine cannot link the code.'; exit 2; }\n"
        "    timeout 10 \"./$1\" </dev/null >\"$1.txt\"\n"
        "    echo \"[exit status $?]\" >>\"$1.txt\"\n"
        "}\n\n",
        showing->driver ? " driver.o" : "", showing->wraps_main ? " -Wl,--wrap=main" : "");
    if (showing->driver)
        g_string_append(script, "plain_object \"$here\"/" BUNDLE_DRIVER " driver.o\n");
}

static void add_runs_around_passes(GString *script, const char *file) {
    g_string_append_printf(script,
                           "plain_object \"$here\"/%s before.o && answer before\n"
                           "plain_object after.ll after.o && answer after\n"
                           "echo '== Before the passes' && cat before.txt\n"
                           "echo '== After the passes' && cat after.txt\n",
                           file);
}

static void add_run_of_back_end(GString *script) {
    g_string_append(
        script,
        "answer after\n"
        "echo '== By the IR, as interpreted: llc -O0 may share the bug' && cat \"$here\"/" BUNDLE_EXPECTED
        "\n"
        "echo '== From the machine code' && cat after.txt\n");
}

char *wrong_code_script(const CrashRecord *record, const Reproducer *reproducer, const char *file) {
    bool is_of_passes = record->crash.stage == STAGE_PASSES;
    g_autofree char *tool =
        stock_tool_command(reproducer, &record->crash, is_of_passes ? TOOL_OPT : TOOL_LLC, SYNTAX_SCRIPT);
    g_autofree char *answers = answers_text(check_of(record, reproducer)), *caveat = caveat_of(reproducer);
    GString *script = g_string_new("\necho '== What irmill saw'\n");
    add_saying(script, answers);
    if (caveat)
        add_saying(script, caveat);
    g_string_append_printf(script, "%s \"$here\"/%s -o after.%s || exit 2\n", tool, file,
                           is_of_passes ? "ll" : "o");
    /* A machine that lacks the case's LLVM may offer another, which says nothing about the bug. */
    g_string_append_printf(script, "echo '== Compiled by' && \"$%s\" --version | grep -i 'LLVM version'\n",
                           is_of_passes ? "OPT" : "LLC");
    if (is_of_passes && caveat)
        g_string_append_printf(script, "echo '== What the passes change' && diff -u \"$here\"/%s after.ll\n",
                               file);
    if (reproducer->showing.expected) {
        add_runner(script, reproducer);
        if (is_of_passes)
            add_runs_around_passes(script, file);
        else
            add_run_of_back_end(script);
        if (is_of_passes)
            g_string_append(script, "cmp -s \"$here\"/" BUNDLE_EXPECTED " before.txt ||\n"
                                    "    { echo 'Cannot tell: even without the passes, the answer is not the "
                                    "expected one.'; exit 2; }\n");
        g_string_append(script, "cmp -s \"$here\"/" BUNDLE_EXPECTED
                                " after.txt || { echo 'The answers differ.'; exit 1; }\n");
    }
    g_string_append(script, caveat ? "echo 'Cannot tell whether the bug is there. irmill replay can.'\nexit 2"
                                   : "echo 'The answers agree.'");
    return g_string_free(script, false);
}

void wrong_code_add_answers(GString *report, const CrashRecord *record, const Reproducer *reproducer) {
    g_autofree char *answers = answers_text(check_of(record, reproducer));
    markdown_add_section(report, "Answers", answers, LONGEST_ANSWER);
    g_string_append(report,
                    "\nirmill's interpreter of IR found no undefined behaviour in this run of the input.\n");
}

void wrong_code_add_steps(GString *report, const CrashRecord *record, const Reproducer *reproducer,
                          const char *file) {
    bool is_of_passes = record->crash.stage == STAGE_PASSES, has_files = reproducer->request->files.count;
    g_autofree char *tool =
        stock_tool_command(reproducer, &record->crash, is_of_passes ? TOOL_OPT : TOOL_LLC, SYNTAX_SHELL);
    g_autofree char *command =
        g_strconcat(has_files ? "cd " BUNDLE_FILES "\n" : "", tool, has_files ? " ../" : " ", file, NULL);
    g_autofree char *caveat = caveat_of(reproducer);
    g_string_append(report, "\n## To reproduce\n");
    markdown_add_block(report, "sh", command, strlen(command));
    if (reproducer->showing.expected)
        g_string_append(
            report,
            "\n`reproduce.sh` links and runs the result, with all your rights, and shows both answers.\n");
    if (caveat)
        markdown_add_block(report, "", caveat, strlen(caveat));
    else
        g_string_append(report, "\nirmill checked this module with these flags, and saw the miscompile. It "
                                "did not run the tools themselves.\n");
    const Blob *driver = reproducer->showing.driver;
    if (driver && blob_size(driver) <= LONGEST_DRIVER) {
        g_string_append(report, "\n`" BUNDLE_DRIVER "` makes the call:\n");
        markdown_add_block(report, "llvm", blob_bytes(driver), blob_size(driver));
    }
}
