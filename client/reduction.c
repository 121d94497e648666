#include "client/reduction.h"

#include "client/terminal.h"

#include <signal.h>
#include <unistd.h>

/* Waiting for the next look adds at most a twentieth to the time. */
enum { SHORTEST_PAUSE_MS = 10, LONGEST_PAUSE_MS = 250, PAUSES_IN_ELAPSED = 20, REPLY_MS = 60 * 1000 };

#define CLEAR_LINE "\r\033[K"

static volatile sig_atomic_t interrupted;

static void on_interrupt(G_GNUC_UNUSED int signal) {
    interrupted = true;
}

static json_int_t number(const json_t *object, const char *member) {
    return json_integer_value(json_object_get(object, member));
}

char *reduction_size_text(const json_t *reduction, const char *member) {
    const json_t *size = json_object_get(reduction, member);
    json_int_t lines = number(size, "lines");
    return lines ? g_strdup_printf("%lld line%s", lines, lines == 1 ? "" : "s")
                 : g_strdup_printf("%lld bytes", number(size, "bytes"));
}

static void show_progress(const json_t *reduction) {
    g_autofree char *size = reduction_size_text(reduction, "size");
    const char *phase = json_get_text(reduction, "phase");
    fputs(CLEAR_LINE, stderr);
    terminal_print(stderr, "%s (%s): %s after %lld tests, %lld s", interrupted ? "Cancelling" : "Reducing",
                   phase ? phase : "", size, number(reduction, "tests"),
                   number(reduction, "elapsed_ms") / 1000);
    fflush(stderr);
}

Problem *reduction_follow(Connection *connection, json_t **reduction) {
    const char *url = json_get_text(*reduction, "url");
    if (!url || *url != '/')
        return problem_new(0, "no_answer", "the server's reply is not a reduction");
    g_autofree char *path = g_strdup(url);
    const struct sigaction once = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    bool on_terminal = isatty(STDERR_FILENO);
    Problem *problem = NULL;
    while (!problem && g_strcmp0(json_get_text(*reduction, "state"), "running") == 0) {
        if (on_terminal)
            show_progress(*reduction);
        json_int_t pause_ms = number(*reduction, "elapsed_ms") / PAUSES_IN_ELAPSED;
        g_usleep((gulong)CLAMP(pause_ms, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS) * G_TIME_SPAN_MILLISECOND);
        g_clear_pointer(reduction, json_decref);
        Call call = {.method = interrupted ? "DELETE" : NULL, .path = path, .deadline_ms = REPLY_MS};
        problem = connection_call(connection, &call, reduction);
    }
    if (on_terminal)
        fputs(CLEAR_LINE, stderr);
    return problem;
}
