/* What irmill run and irmill check share: one module's way to the server, and its line of JSON. */
#pragma once

#include "client/connection.h"
#include "client/report.h"

typedef struct {
    const char *path;
    Request *request;
    Blob *module;
    Result *result; /* NULL after a problem */
    json_t *report; /* the result's reports.run or reports.check; NULL if the compile failed */
    Problem *problem;
} Examination;

/* `standard_input` is the module for "-", or NULL if that is still to be read. */
Examination examination_make(Connection *connection, const Request *request, const char *path,
                             Blob *standard_input);
void examination_clear(Examination *examination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Examination, examination_clear)

/* Tells of the problem, or of all that the compile said, and returns the outcome so far. */
Outcome examination_tell_compile(const Examination *examination);

/* The report's members, among those of the reply. */
json_t *examination_to_json(const Examination *examination);

/* FILE:LINE of a report's fault, or just the module's path. */
char *examination_place(const Examination *examination);
