#include "client/launcher/driver.h"

#include "client/launcher/capture.h"
#include "support/text.h"

#include <stdlib.h>
#include <unistd.h>

/* Starts of the flags on which the driver acts itself, leaving no trace in the cc1 command. */
static const char *const driver_only_flags[] = {"-###",         "-MJ",   "-ccc-", "-fdriver-only",
                                                "-fproc-stat-", "-gen-", NULL};

/* Starts of the variables that have it write files, crash, or edit its arguments, -### among them. */
static const char *const driver_only_variables[] = {"CC_PRINT_", "CC_LOG_", "CCC_OVERRIDE_OPTIONS",
                                                    "FORCE_CLANG_DIAGNOSTICS_CRASH", NULL};

/* Starts of the lines in which the driver only describes itself. */
static const char *const banner_lines[] = {
    "Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)", NULL};

#define VERSION_MARK "clang version "
#define CONFIGURATION_MARK "Configuration file: "

void driver_answer_clear(DriverAnswer *answer) {
    g_clear_pointer(&answer->version, g_free);
    g_clear_pointer(&answer->cc1, g_strfreev);
    g_clear_pointer(&answer->configuration, g_ptr_array_unref);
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
            return g_strdup_printf("the flag %s is not known to be safe", *words);
        *compiles |= strcmp(*words, "-c") == 0;
    }
    return NULL;
}

/* A pipe could be read only once. Splitting is rough, since the driver's own reading is the one that counts.
 */
static char *screen_response_file(const char *path, bool *compiles) {
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, &size, NULL))
        return g_strdup_printf("the response file '%s' is not a readable, regular file", path);
    if (strlen(text) != size)
        return g_strdup_printf("the response file '%s' is not UTF-8", path);
    g_auto(GStrv) words = g_strsplit_set(text + text_mark_size(text, size), " \t\r\n\"'", -1);
    for (char **word = words; *word; word++)
        if (**word == '@')
            return g_strdup_printf("the response file '%s' names another", path);
    return screen_words(words, compiles);
}

static char *screen_environment(void) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (starts_with_any(*name, driver_only_variables))
            return g_strdup_printf("the variable %s is not known to be safe", *name);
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
        if (answer->cc1)
            return g_strdup("the command takes several steps or inputs");
        if (!g_shell_parse_argv(line, NULL, &answer->cc1, NULL))
            return g_strdup("an argument holds a line break");
    } else if (g_str_has_prefix(line, CONFIGURATION_MARK)) {
        if (!answer->configuration)
            answer->configuration = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(answer->configuration, g_strdup(line + strlen(CONFIGURATION_MARK)));
    } else if (version && !answer->version) {
        version += strlen(VERSION_MARK);
        answer->version = g_strndup(version, strcspn(version, " "));
    } else if (*line && !starts_with_any(line, banner_lines)) {
        return g_strdup_printf("the driver says: %s", line);
    }
    return NULL;
}

char *driver_ask(const char *path, char *const *arguments, DriverAnswer *answer) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, arguments[0], "-###", wants_colours() ? "-fcolor-diagnostics" : NULL,
                            NULL);
    g_strv_builder_addv(builder, (const char **)arguments + 1);
    g_auto(GStrv) question = g_strv_builder_end(builder);
    g_auto(Capture) capture = {0};
    if (!capture_run(path, question, &capture) || blob_size(capture.output))
        return g_strdup("the driver refuses the command, or answers it alone");

    g_autofree char *text = g_strndup(blob_bytes(capture.errors), blob_size(capture.errors));
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    char *reason = NULL;
    for (char **line = lines; *line && !reason; line++)
        reason = read_line(*line, answer);
    if (!reason && (!answer->version || !answer->cc1 || g_strcmp0(answer->cc1[1], "-cc1") != 0))
        return g_strdup("the command does not compile C or C++");
    return reason;
}

char *driver_screen_configuration(const DriverAnswer *answer) {
    char *reason = NULL;
    for (size_t i = 0; answer->configuration && i < answer->configuration->len && !reason; i++)
        reason = screen_response_file(answer->configuration->pdata[i], &(bool){false});
    return reason;
}
