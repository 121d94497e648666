/* A command's flags and its --help: its own, those that all commands share, and the request's fields. */
#pragma once

#include "client/command.h"
#include "client/connection.h"
#include "schema/request.h"

typedef struct {
    Connection *connection;
    gboolean json;
    GStrv operands; /* NULL if there are none */
} Options;

void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* `own` may be NULL; its texts should be G_OPTION_ARG_FILENAME, which no locale changes. With a `request`,
 * each field has a flag. False when the command is over, after --help or a mistake, and then *outcome is set.
 */
bool options_parse(const Command *command, char **arguments, const GOptionEntry *own, Request *request,
                   Options *options, Outcome *outcome);

/* One line of JSON on stdout, as --json promises. */
void options_print_json(const json_t *value);

/* report_problem, and with --json also its JSON form. */
Outcome options_fail(const Options *options, Problem *problem);
