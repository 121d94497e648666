/* Handing a command to the tool on this machine, when the service cannot or must not run it. */
#pragma once

#include "schema/problem.h"

/* False if IRMILL_FALLBACK is 0. */
bool fallback_is_allowed(void);

/* Words of irmill's own among a tool's messages. */
void fallback_tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One such line, if IRMILL_VERBOSE is 1. */
void fallback_explain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The path of a program, for the caller to free; NULL if there is none. A name without a slash is sought on
 * PATH. It is never irmill itself, nor a wrapper through which fallback_exec came back to irmill. */
char *fallback_find(const char *name);

/* From now on fallback_find skips this program, here and in the processes that this one starts. */
void fallback_pass_over(const char *path);

/* Replaces this process with what fallback_find gave. `arguments` starts with the program's name. `input` is
 * the standard input that has been consumed already, or NULL. Returns only what went wrong. */
Problem *fallback_exec(const char *path, char *const *arguments, const Blob *input) G_GNUC_WARN_UNUSED_RESULT;
