/* The JSON file in which lld lists the back ends of a link. */
#pragma once

#include "schema/problem.h"

typedef struct {
    GStrv command; /* the whole of it, starting with the compiler */
    GStrv inputs;
    const char *module, *index, *output; /* in `command`; all NULL if it has a form that we do not know */
    GPtrArray *modules; /* the sorted paths of `module` and those that it imports from; NULL likewise */
} ThinJob;

typedef struct {
    char *linked; /* the link's output */
    GStrv common; /* the start of each command */
    GArray *jobs;
} JobList;

Problem *job_list_parse(const Blob *text, JobList *list) G_GNUC_WARN_UNUSED_RESULT;
void job_list_clear(JobList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobList, job_list_clear)
