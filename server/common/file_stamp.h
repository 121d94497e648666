/* Tells whether a file has been replaced or rewritten, without reading it. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum { COARSEST_FILE_TIME_S = 2 };

static inline bool file_stamps_equal(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Whether any later write is sure to change a stamp that was taken just now. */
static inline bool file_stamp_is_settled(const struct stat *stamp) {
    return labs(time(NULL) - stamp->st_ctime) > COARSEST_FILE_TIME_S;
}
