/* Asks clang's driver what it would do with a command line, so that none of its defaults has to be guessed.
 */
#pragma once

#include <glib.h>

typedef struct {
    char *version;            /* such as "22.1.8" */
    GStrv cc1;                /* the one command that it would run, starting with the program's path */
    GPtrArray *configuration; /* the paths of the files of flags that it read; may be NULL */
} DriverAnswer;

void driver_answer_clear(DriverAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DriverAnswer, driver_answer_clear)

/* In these, `arguments` starts with the compiler's name. They return NULL, or why the command must run
 * locally, for the caller to free. */

/* What can be told without starting the compiler. */
char *driver_screen(const char *path, char *const *arguments);

char *driver_ask(const char *path, char *const *arguments, DriverAnswer *answer);

/* What only the answer shows: flags that came from configuration files. */
char *driver_screen_configuration(const DriverAnswer *answer);
