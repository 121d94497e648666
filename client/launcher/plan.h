/* Splits one cc1 command into a front end that runs here and a request that gives the same object. */
#pragma once

#include "client/launcher/driver.h"
#include "schema/request.h"

typedef struct {
    GStrv front_end; /* a command that prints the module as bitcode, and writes the dependency file */
    Request *request;
    const char *source, *object; /* these belong to the driver's answer */
} Plan;

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

/* NULL, or why the command must run locally, for the caller to free. */
char *plan_make(const DriverAnswer *answer, Plan *plan);
