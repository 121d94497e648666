/* The socket that the daemon listens on. */
#pragma once

#include "server/common/settings.h"

#include <sys/stat.h>

typedef struct {
    int fd;           /* -1 once the HTTP server has taken it */
    char *url;        /* http(s)://HOST:PORT with the port that it got, or unix:PATH */
    char *host;       /* as the operator wrote it; NULL for a unix socket */
    char *path;       /* the unix socket's file, which listener_close removes */
    struct stat file; /* of a unix socket */
} Listener;

/* At the address of --listen. */
Listener *listener_open(const Settings *settings, GError **error);

/* Whether it is a unix socket whose path leads elsewhere now, or nowhere. */
bool listener_has_lost_its_file(const Listener *listener);

void listener_close(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_close)
