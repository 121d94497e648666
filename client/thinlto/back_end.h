/* One back end of a link, as a request. */
#pragma once

#include "client/connection.h"
#include "client/thinlto/job_list.h"
#include "schema/result.h"

/* What a job's command calls its index. */
#define THIN_INDEX_NAME "index.bc"

/* `shared` has the flags and files that all back ends have. Any thread may call it. It gives a result, or the
 * server's problem, or else returns why the job cannot be sent, for the caller to free. */
char *back_end_run(Connection *connection, const Request *shared, const JobList *list, const ThinJob *job,
                   Result **result, Problem **problem);
