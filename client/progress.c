#include "client/progress.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

Progress progress_start(size_t items, bool is_wanted) {
    Progress progress = {.items = items,
                         .has_bar =
                             is_wanted && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
    progress_draw(&progress);
    return progress;
}

void progress_erase(const Progress *progress) {
    if (progress->has_bar)
        fputs("\r\033[K", stderr);
}

void progress_draw(const Progress *progress) {
    if (!progress->has_bar)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < progress->done * BAR_WIDTH / progress->items ? '#' : '.';
    fprintf(stderr, "[%s] %zu of %zu, %zu cached, %zu failed", bar, progress->done, progress->items,
            progress->cached, progress->failed);
    fflush(stderr);
}
