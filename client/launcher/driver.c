#include "client/launcher/driver.h"

#include "client/launcher/capture.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Starts of the flags on which the driver acts itself, or for which it takes more steps. */
static const char *const driver_only_flags[] = {
    "-###",        "-MJ",          "-ccc-",           "-fdriver-only",      "-fproc-stat-",      "-gen-",
    "-save-temps", "--save-temps", "-fembed-bitcode", "-fno-integrated-as", "-no-integrated-as", NULL};

/* Starts of the cc1 flags whose values come from the whole command line, which asking has changed. */
static const char *const echoing_flags[] = {"-cuid=", "-dwarf-debug-flags", "-record-command-line", NULL};

/* Starts of the variables that have it write files, crash, or edit its arguments, -### among them. */
static const char *const driver_only_variables[] = {"CC_PRINT_", "CC_LOG_", "CCC_OVERRIDE_OPTIONS",
                                                    "FORCE_CLANG_DIAGNOSTICS_CRASH", NULL};

/* Starts of the lines in which the driver only describes itself. */
static const char *const banner_lines[] = {
    "Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)", NULL};

#define VERSION_MARK "clang version "
#define RESET_COLOURS "\033[0m"
#define CONFIGURATION_MARK "Configuration file: "

static void remove_scratch(char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        remove(path);
    }
    rmdir(folder);
    g_free(folder);
}

void driver_answer_clear(DriverAnswer *answer) {
    g_clear_pointer(&answer->version, g_free);
    g_clear_pointer(&answer->commands, g_ptr_array_unref);
    g_clear_pointer(&answer->configuration, g_ptr_array_unref);
    if (answer->warnings)
        g_string_free(g_steal_pointer(&answer->warnings), true);
    g_clear_pointer(&answer->scratch, remove_scratch);
}

static bool starts_with_any(const char *text, const char *const *starts) {
    while (*starts && !g_str_has_prefix(text, *starts))
        starts++;
    return *starts != NULL;
}

static bool is_named_clang(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return strstr(name, "clang") != NULL;
}

static char *screen_words(char *const *words, bool *compiles) {
    for (; *words; words++) {
        if (starts_with_any(*words, driver_only_flags))
            return g_strdup_printf("the flag %s needs the local compiler", *words);
        *compiles |= g_strv_contains(
            (const char *[]){"-c", "-S", "--cuda-device-only", "--offload-device-only", NULL}, *words);
    }
    return NULL;
}

/* A pipe could be read only once. Splitting is rough, since the driver's own reading is the one that counts.
 */
static char *screen_response_file(const char *path, bool *compiles) {
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, &size, NULL))
        return g_strdup_printf("a response file is not a readable, regular file: %s", path);
    if (strlen(text) != size)
        return g_strdup_printf("a response file is not UTF-8: %s", path);
    g_auto(GStrv) words = g_strsplit_set(text + text_mark_size(text, size), " \t\r\n\"'", -1);
    for (char **word = words; *word; word++)
        if (**word == '@')
            return g_strdup_printf("a response file names another: %s", path);
    return screen_words(words, compiles);
}

static char *screen_environment(void) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (starts_with_any(*name, driver_only_variables))
            return g_strdup_printf("the variable %s needs the local compiler", *name);
    return NULL;
}

char *driver_screen(const char *path, char *const *arguments) {
    g_autofree char *target = realpath(path, NULL);
    if (!is_named_clang(path) && !(target && is_named_clang(target)))
        return g_strdup_printf("%s is not clang", arguments[0]);
    bool compiles = false;
    char *reason = screen_environment();
    if (!reason)
        reason = screen_words(arguments + 1, &compiles);
    for (char *const *argument = arguments + 1; *argument && !reason; argument++)
        if (**argument == '@')
            reason = screen_response_file(*argument + 1, &compiles);
    return reason || compiles ? reason : g_strdup("without -c, the command links or makes no object");
}

/* The driver would choose colours by itself, but its stderr is no terminal here. */
static bool wants_colours(void) {
    const char *terminal = g_getenv("TERM"), *no_colour = g_getenv("NO_COLOR");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 && !(no_colour && *no_colour);
}

static char *read_line(const char *line, DriverAnswer *answer) {
    const char *version = strstr(line, VERSION_MARK);
    if (g_str_has_prefix(line, " \"")) {
        GStrv command = NULL;
        if (!g_shell_parse_argv(line, NULL, &command, NULL))
            return g_strdup("an argument holds a line break");
        g_ptr_array_add(answer->commands, command);
    } else if (g_str_has_prefix(line, CONFIGURATION_MARK)) {
        g_ptr_array_add(answer->configuration, g_strdup(line + strlen(CONFIGURATION_MARK)));
    } else if (version && !answer->version) {
        version += strlen(VERSION_MARK);
        answer->version = g_strndup(version, strcspn(version, " "));
    } else if (g_regex_match_simple("^[^:]*: (\033\\[[\\d;]*m)*warning: ", line, G_REGEX_RAW, 0)) {
        g_string_append_printf(answer->warnings, "%s\n", line);
    } else if (*line && !starts_with_any(line, banner_lines)) {
        return g_strdup_printf("the driver says: %s", line);
    }
    return NULL;
}

static GStrv lines_of(const Blob *printed) {
    g_autofree char *text = g_strndup(blob_bytes(printed), blob_size(printed));
    return g_strsplit(text ? text : "", "\n", -1);
}

static char *ask(const char *path, char *const *arguments, char **environment, DriverAnswer *answer) {
    *answer = (DriverAnswer){.commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                             .configuration = g_ptr_array_new_with_free_func(g_free),
                             .warnings = g_string_new(NULL)};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, arguments[0], "-###", wants_colours() ? "-fcolor-diagnostics" : NULL,
                            NULL);
    g_strv_builder_addv(builder, (const char **)arguments + 1);
    g_auto(GStrv) question = g_strv_builder_end(builder);
    g_auto(Capture) capture = {0};
    if (!capture_run(path, question, environment, &capture) || blob_size(capture.output))
        return g_strdup("the driver refuses the command, or answers it alone");

    g_auto(GStrv) lines = lines_of(capture.errors);
    char *reason = NULL;
    for (char **line = lines; *line && !reason; line++) {
        /* A coloured message ends after its line break. */
        size_t reset =
            g_str_has_prefix(*line, RESET_COLOURS) && answer->warnings->len ? strlen(RESET_COLOURS) : 0;
        g_string_append_len(answer->warnings, *line, (gssize)reset);
        reason = read_line(*line + reset, answer);
    }
    GStrv first = answer->commands->len ? answer->commands->pdata[0] : NULL;
    if (!reason && (!answer->version || !first || g_strcmp0(first[1], "-cc1") != 0))
        return g_strdup("the command does not compile C or C++");
    return reason;
}

char *driver_ask(const char *path, char *const *arguments, DriverAnswer *answer) {
    return ask(path, arguments, NULL, answer);
}

char *driver_screen_configuration(const DriverAnswer *answer) {
    char *reason = NULL;
    for (size_t i = 0; i < answer->configuration->len && !reason; i++)
        reason = screen_response_file(answer->configuration->pdata[i], &(bool){false});
    return reason;
}

/* Anyone could take the names of the temporary files that the driver has only talked about. */
static char *ask_again_in_scratch(const char *path, char *const *arguments, DriverAnswer *answer) {
    char *scratch = g_dir_make_tmp("irmill-cc-XXXXXX", NULL);
    if (!scratch)
        return g_strdup("there is no folder for temporary files");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", scratch, true);
    driver_answer_clear(answer);
    char *reason = ask(path, arguments, environment, answer);
    answer->scratch = scratch;
    return reason;
}

/* The first command for the very arguments that were typed. The driver logs it, and a date that is none ends
 * it at once. NULL if that fails. */
static GStrv true_first_command(const char *path, char *const *arguments) {
    g_auto(GStrv) environment = g_environ_setenv(
        g_environ_setenv(g_get_environ(), "CC_PRINT_OPTIONS", "1", true), "SOURCE_DATE_EPOCH", "none", true);
    g_auto(Capture) capture = {0};
    capture_run(path, arguments, environment, &capture);
    g_auto(GStrv) lines = lines_of(capture.errors);
    GStrv command = NULL;
    for (char **line = lines; *line && !command; line++)
        if (g_str_has_prefix(*line, " \""))
            g_shell_parse_argv(*line, NULL, &command, NULL);
    return command;
}

/* The word that holds the flag's value, or NULL. */
static char **value_of(char **words, const char *flag) {
    while (words && *words && !g_str_has_prefix(*words, flag))
        words++;
    if (!words || !*words)
        return NULL;
    return g_str_has_suffix(flag, "=") ? words : words[1] ? words + 1 : NULL;
}

char *driver_refine(const char *path, char *const *arguments, DriverAnswer *answer) {
    char *reason = answer->commands->len > 1 ? ask_again_in_scratch(path, arguments, answer) : NULL;
    g_auto(GStrv) truth = NULL;
    for (guint i = 0; i < answer->commands->len && !reason; i++)
        for (const char *const *flag = echoing_flags; *flag; flag++) {
            char **value = value_of(answer->commands->pdata[i], *flag);
            if (!value)
                continue;
            truth = truth ? truth : true_first_command(path, arguments);
            char **true_value = value_of(truth, *flag);
            if (!true_value)
                return g_strdup("the driver does not tell what it records of the command");
            g_free(*value);
            *value = g_strdup(*true_value);
        }
    return reason;
}
