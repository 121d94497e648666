/* Users' shared libraries and pass plugins. They are loaded only in a confined job, from its files. */
#pragma once

#include "schema/request.h"
#include "server/worker/drivers/drivers.h"

typedef struct {
    const char *file; /* its name among the request's files */
    const char *path; /* by which the loader knows it */
    ExtPlugin *handle;
} Plugin;

/* Loads the request's `load` and `plugins`. What cannot be loaded ends the job in a refusal, never in a
 * crash. */
void plugins_load(const Request *request);

/* It ends in an entry without a file. */
const Plugin *plugins_all(void);

/* Lets each plugin add its passes and extensions. */
void plugins_register(ExtPipeline *pipeline);

/* Runs the libraries' destructors, as the end of opt would: plugins print and save there. */
void plugins_finish(void);
