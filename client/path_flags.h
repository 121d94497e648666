/* The request's flags that take a path: each reads the file into `files`, under the name as typed. */
#pragma once

#include "schema/request.h"

/* The flag's name, for g_free. */
char *request_flag_name(const RequestField *field);

/* As request_set_from_text, and reads the file if the value is a path. */
Problem *request_set_from_flag(Request *request, const RequestField *field,
                               const char *value) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the value of this flag into `files`. */
Problem *path_flag_attach(FileSet *files, const char *flag, const char *path) G_GNUC_WARN_UNUSED_RESULT;
