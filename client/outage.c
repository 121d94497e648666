#include "client/outage.h"

#include "client/user_folders.h"
#include "support/digest.h"

#include <sys/stat.h>

enum { REMEMBERED_S = 60 };

static char *marker_of(const char *server) {
    g_autofree char *name = g_strdup_printf("down-%.16s", digest_of(server, strlen(server)).hex);
    return user_runtime_file(name);
}

void outage_note(const char *server) {
    g_autofree char *marker = marker_of(server);
    if (user_make_folder_for(marker))
        g_file_set_contents_full(marker, "\n", -1, G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL);
}

bool outage_is_recent(const char *server) {
    g_autofree char *marker = marker_of(server);
    struct stat status;
    /* Either way round, in case the clock has been set back. */
    return stat(marker, &status) == 0 && labs(time(NULL) - status.st_mtime) < REMEMBERED_S;
}
