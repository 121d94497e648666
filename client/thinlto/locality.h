/* lld's own back ends know which globals the link defines itself, and reach those without the GOT. The index
 * that lld writes for a job tells that only of what the job defines or imports. All jobs' indexes together
 * tell it of every global. */
#pragma once

#include "client/thinlto/job_list.h"

/* By each module's path, a GArray of the GUIDs that the link resolves locally and the module does not. NULL
 * if a job or one of its files has a form that is not known. */
GHashTable *locality_survey(const JobList *list);

/* Rewrites the job's index, which is a temporary file, so that it tells what the job needs of that. */
Problem *locality_amend_index(GHashTable *survey, const ThinJob *job) G_GNUC_WARN_UNUSED_RESULT;
