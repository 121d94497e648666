/* Arguments of the form @FILE, read as LLVM's tools read them. */
#pragma once

#include "schema/problem.h"

/* The words of a response file. A backslash escapes the next character, inside quotes too. */
GStrv response_file_split(const char *text, size_t size);

/* An argument that names no file stays as it is. A file may have `largest` bytes. The caller frees
 * `expanded`. */
Problem *response_files_expand(char *const *arguments, size_t largest,
                               GStrv *expanded) G_GNUC_WARN_UNUSED_RESULT;
