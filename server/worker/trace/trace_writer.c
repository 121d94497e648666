#include "server/worker/trace/trace_writer.h"

#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

#include <signal.h>
#include <zstd.h>

enum {
    CHUNK_BYTES = 4 << 20, /* unpacks in about a millisecond; one large step makes its chunk larger */
    LAST_STEP_ROOM = 2 * CHUNK_BYTES, /* of LARGEST_TRACE */
    COMPRESSION_LEVEL = 1,
    WINDOW_LOG = 23, /* a step must be able to see the one before, however large the function */
};

static struct {
    ZSTD_CCtx *compressor;
    char *unpacked, *packed;
    size_t size, capacity;
    char listing[LARGEST_EVENT]; /* the same steps without their before and after, for the result's list */
    size_t listing_size;
    size_t steps, steps_sent, bytes_sent, listing_sent;
} writer;

static void make_room(size_t capacity) {
    writer.capacity = capacity;
    writer.unpacked = realloc(writer.unpacked, capacity);
    writer.packed = realloc(writer.packed, ZSTD_compressBound(capacity));
    if (!writer.compressor || !writer.unpacked || !writer.packed)
        failure_report(FAILURE_MEMORY, NULL);
}

static size_t pack(size_t size) {
    return ZSTD_compress2(writer.compressor, writer.packed, ZSTD_compressBound(writer.capacity),
                          writer.unpacked, size);
}

void trace_writer_start(void) {
    writer.compressor = ZSTD_createCCtx();
    make_room(CHUNK_BYTES);
    ZSTD_CCtx_setParameter(writer.compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer.compressor, ZSTD_c_windowLog, WINDOW_LOG);
    /* zstd allocates its tables on first use. */
    memset(writer.unpacked, 0, CHUNK_BYTES / 8);
    pack(CHUNK_BYTES / 8);
}

/* The signal that time is up must not find a step or a chunk half done. */
static void hold_alarm(int how) {
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(how, &alarm, NULL);
}

void trace_writer_flush(void) {
    hold_alarm(SIG_BLOCK);
    size_t packed_size = writer.size ? pack(writer.size) : 0;
    if (packed_size && !ZSTD_isError(packed_size)) {
        TraceChunk chunk = {(uint32_t)writer.steps_sent, (uint32_t)packed_size, (uint32_t)writer.size};
        events_send(EVENT_TRACE_TEXTS, &chunk, sizeof chunk);
        events_send_in_pieces(EVENT_TRACE_TEXTS, writer.packed, packed_size);
        writer.bytes_sent += sizeof chunk + packed_size;
    }
    if (writer.listing_size)
        events_send(EVENT_TRACE_STEPS, writer.listing, writer.listing_size);
    writer.listing_sent += writer.listing_size;
    writer.size = writer.listing_size = 0;
    writer.steps_sent = writer.steps;
    hold_alarm(SIG_UNBLOCK);
}

/* Returns the bytes that the step takes with its first `count` texts. */
static size_t write_step(char *target, const TraceStep *step, const ExtBytes *texts, size_t count) {
    size_t size = sizeof *step;
    if (target)
        memcpy(target, step, size);
    for (size_t i = 0; i < count; size += step->sizes[i++])
        if (target)
            memcpy(target + size, texts[i].bytes, step->sizes[i]);
    return size;
}

static size_t measure(TraceStep *step, const ExtBytes *texts) {
    for (size_t i = 0; i < TRACE_TEXT_COUNT; i++)
        step->sizes[i] =
            (uint32_t)MIN(texts[i].size, i < TRACE_BEFORE ? LONGEST_TRACE_NAME : LARGEST_TRACE_CHUNK);
    return write_step(NULL, step, texts, TRACE_TEXT_COUNT);
}

/* The sizes move only when the step is whole, in case the alarm comes in between. */
static void append(const TraceStep *step, const ExtBytes *texts) {
    size_t size = write_step(writer.unpacked + writer.size, step, texts, TRACE_TEXT_COUNT);
    size_t listed = write_step(writer.listing + writer.listing_size, step, texts, TRACE_BEFORE);
    writer.size += size;
    writer.listing_size += listed;
    writer.steps++;
}

bool trace_writer_add(TraceStep step, const ExtBytes texts[TRACE_TEXT_COUNT]) {
    size_t size = measure(&step, texts);
    if (writer.size + size > writer.capacity ||
        writer.listing_size + write_step(NULL, &step, texts, TRACE_BEFORE) > sizeof writer.listing)
        trace_writer_flush();
    if (writer.steps + 1 >= MOST_TRACE_STEPS ||
        writer.listing_sent + 2 * sizeof writer.listing > LARGEST_TRACE_LIST ||
        writer.bytes_sent + ZSTD_compressBound(MAX(size, writer.capacity)) > LARGEST_TRACE - LAST_STEP_ROOM)
        return false;
    if (size > writer.capacity)
        make_room(size);
    append(&step, texts);
    return true;
}

void trace_writer_add_last(TraceStep step, const ExtBytes texts[TRACE_TEXT_COUNT]) {
    if (measure(&step, texts) > CHUNK_BYTES)
        step.sizes[TRACE_BEFORE] = step.sizes[TRACE_AFTER] = 0;
    append(&step, texts);
    trace_writer_flush();
}
