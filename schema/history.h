/* One failure on several toolchains: what each makes of it, and in which releases it lies. */
#pragma once

#include "schema/result.h"

/* Only the first two say whether a release has the bug. The last two leave a replay in doubt. */
typedef enum {
    FINDING_SAME_CRASH,
    FINDING_COMPILES,
    FINDING_ANOTHER_FAILURE,
    FINDING_CANNOT_READ,
    FINDING_NO_SUCH_PASS,
    FINDING_REJECTED,
    FINDING_PLUGIN_UNFIT,
    FINDING_NOT_TRIED,
    FINDING_INCONCLUSIVE, /* a check that could not tell */
    FINDING_COUNT
} Finding;

extern const char *const finding_names[FINDING_COUNT];

/* Of a job that gave either a result or a refusal. */
Finding finding_of(const Result *result, const Problem *refusal, bool is_same_crash);

/* A row of "versions". `heap` is the job's. */
json_t *history_row(const char *llvm, const char *llvm_version, Finding finding, const Result *result,
                    const Problem *refusal, Heap heap);
Finding history_finding(const json_t *row);

/* A new array of the same rows, the oldest release first. */
json_t *history_sorted(const json_t *rows);

/* An object with those of "first_with_bug", "last_with_bug", "absent_from" and "mended_in" that the rows
 * show. Each is a toolchain's name. */
json_t *history_bounds(const json_t *rows);

/* A plugin fits only the major version that it was built for. */
bool history_same_major(const char *llvm_version, const char *other);

/* LLVM 14 reads `ptr` only when it is told to, and later releases refuse that option. This is the request
 * with which to try again after `finding`, or NULL if there is none. */
Request *history_second_try(const Request *request, const char *llvm_version, Finding finding);
