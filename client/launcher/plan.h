/* Splits one cc1 command into a front end that runs here and a request that gives the same output. */
#pragma once

#include "schema/request.h"

/* Its paths belong to the command. */
typedef struct {
    GStrv front_end;  /* a command that prints the module as bitcode, and writes the dependency file */
    Request *request; /* without its files */
    const char *source, *output;
    GPtrArray *reads, *writes; /* the paths of the back end's other files */
    bool ignores_folder;       /* the output is the same wherever the source lies */
} Plan;

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

typedef struct {
    char *const *cc1;       /* starting with the program's path */
    char *const *arguments; /* as they were typed, starting with the compiler's name */
    const char *version;
    bool is_thin; /* it is a back end of ThinLTO, and has no front end */
} PlanOrder;

/* These return NULL, or why the command must run locally, for the caller to free. */

char *plan_make(const PlanOrder *order, Plan *plan);

/* Puts `reads` among the request's files. */
char *plan_read_files(Plan *plan);
