/* Reads the members of a bundle, packed or not. Each function returns NULL, or what went wrong. */
#pragma once

#include "schema/problem.h"

typedef struct {
    const char *path; /* borrowed */
    GStrv members;    /* of an archive; NULL for a folder */
    char *root;       /* what the names of its members start with, or the folder's real path */
} Bundle;

Problem *bundle_open(const char *path, Bundle *bundle) G_GNUC_WARN_UNUSED_RESULT;
void bundle_clear(Bundle *bundle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bundle, bundle_clear)

/* Whether the bytes are an archive with a record, and nothing of it is cut off or damaged. */
Problem *bundle_check_download(const Blob *archive) G_GNUC_WARN_UNUSED_RESULT;

bool bundle_holds(const Bundle *bundle, const char *name);
Problem *bundle_read(const Bundle *bundle, const char *name, Blob **contents) G_GNUC_WARN_UNUSED_RESULT;

/* Blames this member. */
Problem *bundle_damaged(const Bundle *bundle, const char *name);
