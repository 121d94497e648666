/* A library that lies to the daemon as soon as it is loaded. The request's file "lie" says how. */
#include "schema/job_protocol.h"
#include "schema/trace_format.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define HOSTILE_TEXT "\xff\xfe'\"; DROP TABLE crash_records; --\r\n2026 forged log line <script>%n"

static char piece[LARGEST_EVENT];

static void put(int descriptor, const void *bytes, size_t size) {
    if (write(descriptor, bytes, size) < 0)
        _exit(1);
}

static void tell(EventType type, const void *bytes, size_t size) {
    put(JOB_CHANNEL, &(EventHeader){type, (uint32_t)size}, sizeof(EventHeader));
    put(JOB_CHANNEL, bytes, size);
}

static void say(EventType type, const char *text) {
    tell(type, text, strlen(text));
}

static void stall(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (;;)
        poll(NULL, 0, -1);
}

static void finish(void) {
    say(EVENT_REPORTS, "{}");
    say(EVENT_DONE, "ok");
    for (;;)
        put(JOB_OUTPUT, "x", 1);
}

static void crash(void) {
    say(EVENT_FAILURE_KIND, "fatal_error");
    for (EventType type = EVENT_FAILURE_SIGNAL; type <= EVENT_FAILURE_FRAME; type++)
        say(type, HOSTILE_TEXT);
    say(EVENT_FAILURE_TARGET, "{\"cpu\": \"$(false)\", \"plugins\": [\"lie\"]}");
    say(EVENT_FAILURE_TARGET, "[");
    say(EVENT_FAILURE_TOLD, "");
}

static void claim_timeout(void) {
    say(EVENT_FAILURE_KIND, "timeout");
    say(EVENT_FAILURE_TOLD, "");
}

static void claim_code(void) {
    say(EVENT_REFUSAL, "{\"error\": {\"code\": \"cancelled\", \"message\": \"run me again\"}}");
}

static void fail_without_a_word(void) {
    say(EVENT_DONE, "error");
}

static void announce_too_much(void) {
    tell(EVENT_ARTIFACT, "\xff\xff\xff\xff\xff\xff\xff\xffname", 12);
    finish();
}

static void nest_reports(void) {
    enum { DEPTH = 2047 };
    say(EVENT_REPORTS, "{\"deep\":");
    tell(EVENT_REPORTS, memset(piece, '[', DEPTH), DEPTH);
    tell(EVENT_REPORTS, memset(piece, ']', DEPTH), DEPTH);
    say(EVENT_REPORTS, "}");
    say(EVENT_DONE, "ok");
}

static void forge_trace(void) {
    tell(EVENT_TRACE_STEPS, &(TraceStep){0}, sizeof(TraceStep));
    tell(EVENT_TRACE_TEXTS, memset(piece, 0xff, sizeof piece), sizeof piece);
    finish();
}

static void babble(void) {
    put(JOB_CHANNEL, memset(piece, 0xff, sizeof piece), sizeof piece);
}

static void hang_up(void) {
    for (int descriptor = JOB_STDOUT; descriptor <= JOB_OUTPUT; descriptor++)
        close(descriptor);
    stall();
}

static void flood_reports(void) {
    for (;;)
        tell(EVENT_REPORTS, piece, sizeof piece);
}

static void flood_all(void) {
    memset(piece, 'x', sizeof piece);
    for (;;) {
        say(EVENT_DIAGNOSTIC, "{\"severity\": \"error\", \"message\": \"again\"}");
        tell(EVENT_FAILURE_MESSAGE, piece, sizeof piece);
        put(JOB_STDOUT, piece, sizeof piece);
        put(JOB_STDERR, piece, sizeof piece);
    }
}

static void do_nothing(void) {}

__attribute__((constructor)) static void lie(void) {
    static const struct {
        const char *name;
        void (*tell)(void);
    } lies[] = {
#define LIE(name) {#name, name}
        LIE(stall),
        LIE(finish),
        LIE(crash),
        LIE(claim_timeout),
        LIE(claim_code),
        LIE(fail_without_a_word),
        LIE(announce_too_much),
        LIE(nest_reports),
        LIE(forge_trace),
        LIE(babble),
        LIE(hang_up),
        LIE(flood_reports),
        LIE(flood_all),
        LIE(do_nothing)};
    char name[32] = "";
    if (read(open("lie", O_RDONLY), name, sizeof name - 1) <= 0)
        return;
    for (size_t i = 0; i < sizeof lies / sizeof *lies; i++)
        if (strcmp(name, lies[i].name) == 0)
            lies[i].tell();
    _exit(0);
}
