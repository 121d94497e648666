#include "server/triage/bundles/bundle.h"

#include "schema/crash_bundle.h"
#include "server/triage/bundles/bug_report.h"
#include "server/triage/bundles/stock_command.h"
#include "server/triage/bundles/stock_files.h"
#include "server/triage/bundles/wrong_code_texts.h"
#include "server/triage/module_form.h"

#include <archive.h>
#include <archive_entry.h>

enum { PLAIN = 0644, EXECUTABLE = 0755 };

typedef struct {
    struct archive *archive;
    const char *folder;
    time_t time;
    bool failed;
} Packing;

char *bundle_name(const CrashRecord *record) {
    return g_strconcat("crash-", json_get_text(record->summary, "id"), NULL);
}

/* The file is `head`, which this takes, followed by `rest`. Either may be NULL. */
static void add_file(Packing *packing, const char *name, mode_t mode, char *head, const Blob *rest) {
    g_autofree char *path = g_build_filename(packing->folder, name, NULL);
    size_t head_size = head ? strlen(head) : 0, rest_size = rest ? blob_size(rest) : 0;
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | mode);
    archive_entry_set_mtime(entry, packing->time, 0);
    archive_entry_set_size(entry, (la_int64_t)(head_size + rest_size));
    packing->failed |= archive_write_header(packing->archive, entry) != ARCHIVE_OK ||
                       (head && archive_write_data(packing->archive, head, head_size) < 0) ||
                       (rest && archive_write_data(packing->archive, blob_bytes(rest), rest_size) < 0);
    archive_entry_free(entry);
    g_free(head);
}

static void add_json(Packing *packing, const char *name, const json_t *json) {
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    add_file(packing, name, PLAIN, g_strconcat(text ? text : "", "\n", NULL), NULL);
}

static const char *claim_of(const Reproducer *reproducer) {
    if (reproducer->verdict != VERDICT_CONFIRMED)
        return "Not confirmed: this may pass although the bug is there. See report.md.";
    return reproducer_is_fickle(reproducer)
               ? "The failure comes and goes, so this may pass although it is there."
               : "This should fail until the bug is fixed.";
}

/* The tools run in a scratch folder, since options and passes may write files there. */
static char *script_text(int major, const Reproducer *reproducer, const char *claim, const char *command) {
    static const char *const tools[][2] = {
        {"OPT", "opt"}, {"LLC", "llc"}, {"LLVM_LINK", "llvm-link"}, {"CLANG", "clang"}};
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "#!/usr/bin/env bash\n"
                    "# %s\n"
                    "# It runs stock LLVM %d. OPT, LLC, LLVM_LINK and CLANG name other builds of the tools.\n"
                    "set -o pipefail\n"
                    "here=$(dirname -- \"$(realpath -- \"$0\")\")\n"
                    "added=${TOOLCHAINS:-${XDG_DATA_HOME:-~/.local/share}/irmill/toolchains}/%d/bin\n",
                    claim, major, major);
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        const char *variable = tools[i][0], *name = tools[i][1];
        g_string_append_printf(text, "%s=${%s:-$(command -v %s-%d || command -v \"$added\"/%s || echo %s)}\n",
                               variable, variable, name, major, name, name);
        g_string_append_printf(text, "[[ $%s == [!/]*/* ]] && %s=$PWD/$%s\n", variable, variable, variable);
    }
    g_string_append(text, "work=$(mktemp -d) && cd -- \"$work\" && work=$PWD || exit\n"
                          "trap 'rm -rf -- \"$work\"' EXIT\n");
    if (request_has_plugins(reproducer->request))
        g_string_append(
            text, "# The tools load the bundle's plugins, which are machine code, outside any sandbox.\n");
    if (reproducer->request->files.count)
        g_string_append(text, "cp -R -- \"$here\"/" BUNDLE_FILES "/. . || exit\n");
    g_string_append_printf(text, "%s\n", command);
    return g_string_free(text, false);
}

static char *lit_configuration(int major) {
    return g_strdup_printf(
        "import os\nimport shutil\n\nimport lit.formats\n\n"
        "config.name = \"crash\"\n"
        "config.test_format = lit.formats.ShTest()\n"
        "config.suffixes = [\".ll\", \".mir\"]\n"
        "llvm = \"%d\"\n"
        "data = os.environ.get(\"XDG_DATA_HOME\") or os.path.expanduser(\"~/.local/share\")\n"
        "added = os.environ.get(\"TOOLCHAINS\") or data + \"/irmill/toolchains\"\n"
        "opt = shutil.which(\"opt-\" + llvm) or shutil.which(f\"{added}/{llvm}/bin/opt\")\n"
        "tools = lit_config.params.get(\"tools\") or opt and os.path.dirname(os.path.realpath(opt))\n"
        "# Another LLVM might pass the test, as if the bug were fixed.\n"
        "if not tools:\n"
        "    lit_config.fatal(f\"there is no opt-{llvm}; name the folder of opt and llc with "
        "-Dtools=FOLDER\")\n"
        "config.environment[\"PATH\"] = tools + os.pathsep + os.environ[\"PATH\"]\n"
        "config.excludes = [\"input.ll\", \"input.mir\", \"reproducer.ll\", \"reproducer.mir\", "
        "\"" BUNDLE_FILES "\"]\n",
        major);
}

static int major_of(const CrashRecord *record) {
    const char *version = json_get_text(json_object_get(record->summary, "result"), "llvm_version");
    return (int)g_ascii_strtoll(version, NULL, 10);
}

static void add_wrong_code_files(Packing *packing, const CrashRecord *record, const Reproducer *reproducer,
                                 const char *file) {
    const char *claim = "This runs wrong code. It exits with 1 if the answers differ, 0 if they agree, and 2 "
                        "if it cannot tell.";
    const Showing *showing = &reproducer->showing;
    g_autofree char *commands = wrong_code_script(record, reproducer, file);
    add_file(packing, "reproduce.sh", EXECUTABLE, script_text(major_of(record), reproducer, claim, commands),
             NULL);
    if (showing->driver)
        add_file(packing, BUNDLE_DRIVER, PLAIN, NULL, showing->driver);
    if (showing->expected)
        add_file(packing, BUNDLE_EXPECTED, PLAIN, g_strdup(showing->expected), NULL);
}

static void add_stock_files(Packing *packing, const CrashRecord *record, const Reproducer *reproducer,
                            const char *file) {
    const Crash *crash = &record->crash;
    int major = major_of(record);
    g_autofree char *beside_script = g_strconcat("\"$here\"/", file, NULL);
    g_autofree char *command = stock_command(reproducer, crash, beside_script, SYNTAX_SCRIPT);
    add_file(packing, "reproduce.sh", EXECUTABLE,
             script_text(major, reproducer, claim_of(reproducer), command), NULL);

    /* END keeps lit from obeying any RUN lines that the module came with. */
    bool is_text = !module_is_bitcode(reproducer->module);
    g_autofree char *beside_test = g_strconcat("%S/", file, NULL);
    g_autofree char *run = stock_command(reproducer, crash, is_text ? "%s" : beside_test, SYNTAX_LIT);
    bool is_mir = reproducer_tools(reproducer).reads_mir;
    char mark = is_mir ? '#' : ';';
    const char *setup =
        reproducer->request->files.count ? "rm -rf %t && cp -R %S/" BUNDLE_FILES " %t && cd %t && " : "";
    add_file(packing, is_mir ? "test.mir" : "test.ll", PLAIN,
             g_strdup_printf("%c %s\n%c RUN: %s%s\n%c END.\n\n", mark, claim_of(reproducer), mark, setup, run,
                             mark),
             is_text ? reproducer->module : NULL);
    add_file(packing, "lit.cfg.py", PLAIN, lit_configuration(major), NULL);
}

static void add_request_files(Packing *packing, const FileSet *files) {
    g_autoptr(json_t) places = stock_files_places(files), list = json_object();
    FOR_EACH_FILE (file, files) {
        g_autofree char *path = g_strconcat(BUNDLE_FILES "/", json_get_text(places, file->name), NULL);
        json_set_text(list, file->name, path);
        add_file(packing, path, PLAIN, NULL, file->bytes);
    }
    if (files->count)
        add_json(packing, BUNDLE_FILE_LIST, list);
}

static void add_files(Packing *packing, const CrashRecord *record, const Reproducer *reproducer) {
    g_autofree char *file = g_strconcat("input.", module_extension(record->request, record->module), NULL);
    add_json(packing, BUNDLE_RECORD, record->summary);
    add_json(packing, "request.json", json_object_get(record->summary, "request"));
    add_file(packing, file, PLAIN, NULL, record->module);
    bool is_miscompile = record->crash.kind == FAILURE_MISCOMPILE;
    if (!is_miscompile)
        add_file(packing, "stack.txt", PLAIN, bug_report_stack(&record->crash), NULL);
    if (reproducer->verdict != VERDICT_OURS) {
        if (reproducer->module != record->module) {
            g_free(file);
            file =
                g_strconcat("reproducer.", module_extension(reproducer->request, reproducer->module), NULL);
            add_file(packing, file, PLAIN, NULL, reproducer->module);
        }
        (is_miscompile ? add_wrong_code_files : add_stock_files)(packing, record, reproducer, file);
    }
    add_file(packing, "report.md", PLAIN, bug_report(record, reproducer, file), NULL);
    add_request_files(packing, &record->request->files);
}

static la_ssize_t gather(G_GNUC_UNUSED struct archive *archive, void *writer, const void *bytes,
                         size_t size) {
    return blob_writer_append(writer, bytes, size) ? (la_ssize_t)size : -1;
}

Blob *bundle_pack(const CrashRecord *record, const Reproducer *reproducer) {
    g_autofree char *folder = bundle_name(record);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(json_get_text(record->summary, "time"), NULL);
    g_autoptr(BlobWriter) writer = blob_writer_new(G_MAXSSIZE);
    Packing packing = {.archive = archive_write_new(), .folder = folder, .time = g_date_time_to_unix(time)};
    /* This format takes names as bytes, whatever the locale. */
    packing.failed = archive_write_set_format_gnutar(packing.archive) != ARCHIVE_OK ||
                     archive_write_add_filter_gzip(packing.archive) != ARCHIVE_OK ||
                     archive_write_set_options(packing.archive, "gzip:!timestamp") != ARCHIVE_OK ||
                     archive_write_set_bytes_in_last_block(packing.archive, 1) != ARCHIVE_OK ||
                     archive_write_open(packing.archive, writer, NULL, gather, NULL) != ARCHIVE_OK;
    if (!packing.failed)
        add_files(&packing, record, reproducer);
    packing.failed |= archive_write_close(packing.archive) != ARCHIVE_OK;
    archive_write_free(packing.archive);
    return packing.failed ? NULL : blob_writer_finish(g_steal_pointer(&writer));
}
