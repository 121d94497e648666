/* A worker's second warm process, which has target machines ready (see server/worker/primed.h). It is started
 * when a job first reports a profile, and replaced by an empty one when it is full. Any thread may call
 * these. */
#pragma once

#include "server/jobs/warm_process.h"

typedef struct PrimedPool PrimedPool;

PrimedPool *primed_pool_new(void);
void primed_pool_free(PrimedPool *pool);

/* Whether the request leaves all of LLVM's options alone. A field that is not known to do so counts against
 * it. */
bool primed_pool_may_serve(const Request *request);

/* A reference, or NULL while there is none. */
WarmProcess *primed_pool_process(PrimedPool *pool);

/* Does not wait for the priming. `pristine` runs the program that the process must be. */
void primed_pool_offer(PrimedPool *pool, const WarmProcess *pristine, const TargetProfile *profile);
