/* Asks every node behind the server's address. A lone daemon is a cluster of one. */
#pragma once

#include "client/connection.h"

/* Usually connection_get. `path` leads to the route on one node. The caller owns *answer. */
typedef Problem *NodeQuestion(Connection *connection, const char *path, json_t **answer);

typedef struct {
    json_t *answers;     /* an array, in the order of the nodes' names */
    json_t *unreachable; /* an array of the names of those that gave none */
} Survey;

/* Fails if a node refuses the question, or if none answers. */
Problem *nodes_survey(Connection *connection, const char *route, NodeQuestion *ask,
                      Survey *survey) G_GNUC_WARN_UNUSED_RESULT;

/* Name the nodes that are left out, if any: as the member "unreachable", or as a line on standard output. */
void survey_add_gaps(const Survey *survey, json_t *object);
void survey_print_gaps(const Survey *survey);

void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
