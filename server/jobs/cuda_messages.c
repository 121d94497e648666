#include "server/jobs/cuda_messages.h"

#include "schema/diagnostic.h"
#include "server/jobs/ptx_text.h"

enum { LONGEST_LINE = 64 * 1024, LONGEST_MESSAGE = 4096, MOST_MESSAGES = 1000, MOST_KERNELS = 100000 };
enum { MOST_LINES = 10 * MOST_KERNELS };

/* Each takes a walk through the PTX. */
enum { MOST_QUOTES = 20 };

/* As in "ptxas k.ptx, line 78; error   : Unknown modifier". */
#define MESSAGE_PATTERN "^\\w+ (?:[^,]*, line (\\d{1,9}); )?(info|warning|error|fatal) *: (.*)$"

/* The cumulative size comes later, and counts the callees' frames too. */
static const struct {
    const char *unit, *name;
} figures[] = {
    {" registers", "registers"},
    {" bytes smem", "shared_bytes"},
    {" bytes stack frame", "stack_bytes"},
    {" bytes cumulative stack size", "stack_bytes"},
    {" bytes spill stores", "spill_store_bytes"},
    {" bytes spill loads", "spill_load_bytes"},
};

static const struct {
    const char *pattern, *hint;
} hints[] = {
    {"Value '*' is not defined for option 'gpu-name'",
     "the server's ptxas does not know this GPU; choose another with cpu, or emit ptx and let the driver "
     "compile it"},
    {"Unsupported .version *",
     "the server's ptxas is older than this PTX; ptx_version chooses an earlier one"},
};

typedef struct {
    const char *tool;
    const Blob *ptx;
    CudaMessages told;
    json_t *kernels;           /* their resources, by name */
    json_t *kernel, *function; /* those of the kernel that "Used" is about, and that the next figures are */
    size_t quotes, dropped;
} Reading;

/* From a list such as "10 registers, used 0 barriers, 256 bytes smem". `resources` may be NULL. */
static void read_figures(json_t *resources, const char *list) {
    g_auto(GStrv) items = g_strsplit(list, ", ", -1);
    for (char **item = items; resources && *item; item++) {
        char *unit = NULL;
        gint64 value = g_ascii_strtoll(*item, &unit, 10);
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            if (unit != *item && g_str_equal(unit, figures[i].unit))
                json_object_set_new(resources, figures[i].name, json_integer(value));
    }
}

/* NULL unless `text` has that start. */
static const char *past(const char *text, const char *start) {
    return g_str_has_prefix(text, start) ? text + strlen(start) : NULL;
}

/* Whether it is one of the lines that -v always gives. */
static bool read_statistics(Reading *reading, const char *text) {
    const char *rest;
    if ((rest = past(text, "Compiling entry function '"))) {
        bool has_room = json_object_size(reading->kernels) < MOST_KERNELS;
        size_t length = strcspn(rest, "'");
        if (has_room && !json_object_getn(reading->kernels, rest, length))
            json_object_setn_new(reading->kernels, rest, length, json_object());
        reading->kernel = json_object_getn(reading->kernels, rest, length);
    } else if ((rest = past(text, "Function properties for "))) {
        reading->function = json_object_get(reading->kernels, rest);
    } else if ((rest = past(text, "Used "))) {
        json_object_set_new(reading->kernel, "shared_bytes", json_integer(0)); /* which ptxas leaves out */
        read_figures(reading->kernel, rest);
    }
    return rest || past(text, "Compile time = ") || g_pattern_match_simple("* bytes gmem*", text);
}

static char *hint_for(Reading *reading, const char *text, size_t line) {
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (g_pattern_match_simple(hints[i].pattern, text))
            return g_strdup(hints[i].hint);
    if (!line || !reading->ptx)
        return NULL;
    g_autofree char *quote = reading->quotes++ < MOST_QUOTES ? ptx_text_line(reading->ptx, line) : NULL;
    return quote ? g_strdup_printf("line %zu of the PTX is: %s", line, quote)
                 : g_strdup_printf("see line %zu of the PTX", line);
}

static char *function_named_in(const char *text) {
    const char *mark = strstr(text, "function '"), *name = mark ? mark + strlen("function '") : NULL;
    return name ? g_strndup(name, MIN(strcspn(name, "'"), LONGEST_MESSAGE)) : NULL;
}

static void add_message(Reading *reading, Severity severity, const char *text, size_t line) {
    bool is_error = severity == SEVERITY_ERROR, is_first_error = is_error && !reading->told.has_error;
    if (!is_first_error && g_str_equal(text, "Ptx assembly aborted due to errors"))
        return;
    reading->told.has_error |= is_error;
    reading->told.lacked_memory |= is_error && g_str_equal(text, "Memory allocation failure");
    if (!is_first_error && json_array_size(reading->told.diagnostics) >= MOST_MESSAGES) {
        reading->dropped++;
        return;
    }
    g_autofree char *message = g_strdup_printf("%s: %.*s", reading->tool, LONGEST_MESSAGE, text);
    g_autofree char *hint = hint_for(reading, text, line), *function = function_named_in(text);
    const Diagnostic diagnostic = {
        .severity = severity, .stage = STAGE_OUTPUT, .message = message, .function = function, .hint = hint};
    json_array_append_new(reading->told.diagnostics, diagnostic_to_json(&diagnostic));
}

static void read_line(Reading *reading, const GRegex *pattern, const char *line) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match)) {
        if (g_pattern_match_simple("* bytes stack frame, *", line))
            read_figures(reading->function, line);
        else if (*line)
            add_message(reading, SEVERITY_NOTE, line, 0);
        return;
    }
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    const char *number = groups[1], *level = groups[2], *text = groups[3];
    Severity severity = g_str_equal(level, "info")      ? SEVERITY_NOTE
                        : g_str_equal(level, "warning") ? SEVERITY_WARNING
                                                        : SEVERITY_ERROR;
    if (severity != SEVERITY_NOTE || !read_statistics(reading, text))
        add_message(reading, severity, text, g_ascii_strtoull(number, NULL, 10));
}

CudaMessages cuda_messages_read(const char *tool, const Blob *messages, const Blob *ptx) {
    g_autoptr(GRegex) pattern = g_regex_new(MESSAGE_PATTERN, 0, 0, NULL);
    g_autoptr(json_t) kernels = json_object();
    Reading reading = {.tool = tool, .ptx = ptx, .told.diagnostics = json_array(), .kernels = kernels};
    for (size_t at = 0, lines = 0, length; at < blob_size(messages) && lines < MOST_LINES;
         lines++, at += length + 1) {
        const char *start = blob_bytes(messages) + at, *end = memchr(start, '\n', blob_size(messages) - at);
        length = end ? (size_t)(end - start) : blob_size(messages) - at;
        g_autofree char *line = g_utf8_make_valid(start, (gssize)MIN(length, LONGEST_LINE));
        read_line(&reading, pattern, g_strstrip(line));
    }
    if (reading.dropped) {
        g_autofree char *message =
            g_strdup_printf("%zu more messages of %s were left out", reading.dropped, tool);
        const Diagnostic note = {.severity = SEVERITY_NOTE, .stage = STAGE_OUTPUT, .message = message};
        json_array_append_new(reading.told.diagnostics, diagnostic_to_json(&note));
    }
    if (ptx && json_object_size(kernels))
        reading.told.kernels = ptx_text_order_kernels(ptx, kernels);
    return reading.told;
}
