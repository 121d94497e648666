/* The index that lld writes for a job has two faults, which the files of all jobs together can mend.
 *
 * lld's own back ends know which globals the link defines itself, and reach those without the GOT. A job's
 * index tells that only of what the job defines or imports. And lld 22 writes a path's bytes above 127 with
 * their sign, which spoils the bits after them. */
#pragma once

#include "client/thinlto/job_list.h"

/* What is known of each module, by its path. NULL if a job or one of its files has a form that is not known.
 */
GHashTable *survey_take(const JobList *list);

/* Rewrites the job's index, which is a temporary file. */
Problem *survey_mend_index(GHashTable *survey, const ThinJob *job) G_GNUC_WARN_UNUSED_RESULT;
