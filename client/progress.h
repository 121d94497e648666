/* A bar on the last line of the terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t items, done, cached, failed;
    bool has_bar;
} Progress;

/* There is no bar unless it `is_wanted` and standard error is a terminal. */
Progress progress_start(size_t items, bool is_wanted);

void progress_erase(const Progress *progress);
void progress_draw(const Progress *progress);
