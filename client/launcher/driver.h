/* Asks clang's driver what it would do with a command line, so that none of its defaults has to be guessed.
 */
#pragma once

#include <glib.h>

typedef struct {
    char *version;            /* such as "22.1.8" */
    GPtrArray *commands;      /* of GStrv, each starting with a program; the first is clang -cc1 */
    GPtrArray *configuration; /* the paths of the files of flags that it read */
    GString *warnings;        /* its own, which it would print first */
    char *scratch; /* the folder for the files between commands, which goes with the answer; or NULL */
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

/* Makes the answer's commands fit to be run. It may remove the command's old output. */
char *driver_refine(const char *path, char *const *arguments, DriverAnswer *answer);
