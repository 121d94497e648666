/* The files that one build of a worker consists of, as they were when it first started. A process that starts
 * later runs under the same cache keys, so it must come from the same files. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct BuildStamp BuildStamp;

BuildStamp *build_stamp_new(const char *path);
void build_stamp_free(BuildStamp *stamp);

/* At most once: adds the libLLVM.so that this process of the program has loaded, if any. */
void build_stamp_add_library(BuildStamp *stamp, pid_t process);

/* Any thread may call the rest. */
const char *build_stamp_path(const BuildStamp *stamp);

/* Whether another file has taken the place of one of them. One that is merely gone does not count. */
bool build_stamp_is_stale(const BuildStamp *stamp);

/* Whether the two were taken of the same program. */
bool build_stamps_equal(const BuildStamp *a, const BuildStamp *b);
