/* Where a drop-in puts artifacts. The server is not trusted, so each must be one that the command line asks
 * for, or a graph in the working folder. */
#pragma once

#include "client/dropin/invocation.h"

/* NULL, or why only the local tool can write these. */
Problem *writing_check(const Invocation *invocation, const FileSet *artifacts) G_GNUC_WARN_UNUSED_RESULT;

Problem *writing_save(const Invocation *invocation, const FileSet *artifacts) G_GNUC_WARN_UNUSED_RESULT;
