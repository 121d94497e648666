/* A trace's texts, as a job sends them and the cache stores them. This is a stored format.
 *
 * It is a run of chunks: a TraceChunk, then one zstd frame of steps. A step is a TraceStep, then its four
 * texts. Every step holds its whole before and after; they are nearly those of its neighbours, so zstd keeps
 * only what changed, and any step is one chunk's unpacking away. Numbers are little-endian. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t first_step, packed_size, unpacked_size;
} TraceChunk;

typedef enum { TRACE_PASS, TRACE_FUNCTION, TRACE_BEFORE, TRACE_AFTER, TRACE_TEXT_COUNT } TraceText;

enum { TRACE_CHANGED = 1, TRACE_UNFINISHED = 2, TRACE_IN_CODEGEN = 4 };

typedef struct {
    uint32_t flags, microseconds;
    uint32_t sizes[TRACE_TEXT_COUNT];
} TraceStep;

enum {
    MOST_TRACE_STEPS = 250000,
    LARGEST_TRACE = 128 << 20,       /* packed */
    LARGEST_TRACE_LIST = 64 << 20,   /* the steps with only their names */
    LARGEST_TRACE_CHUNK = 256 << 20, /* unpacked */
    LONGEST_TRACE_NAME = 1000,
};
