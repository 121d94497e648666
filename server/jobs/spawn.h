/* The one place where the daemon starts a program. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *const *arguments;   /* the first is the program's path */
    const char *const *environment; /* all that the child gets: the daemon's own may hold secrets */
    int channel;                    /* becomes descriptor 3 */
    const int *files;               /* become 4 and up */
    int file_count;
} Spawn;

/* The child has /dev/null as stdin and stdout, the daemon's stderr and no other descriptor, default signal
 * handling, and a session of its own, so that Ctrl-C reaches the daemon alone.
 * -1, with `error`, on failure. */
pid_t spawn_start(const Spawn *spawn, GError **error);

/* Lets the child go on if a signal has stopped it, and says whether one had. */
bool spawn_resume(pid_t child);

/* Reaps the child, and kills it first if it does not end in time. Returns its status, as waitpid gives it. */
int spawn_reap(pid_t child, int patience_ms);

/* The same, but it returns how the child ended in words, for g_free. */
char *spawn_finish(pid_t child, int patience_ms);
