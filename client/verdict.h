/* A check's report, for people. */
#pragma once

#include "client/command.h"
#include "support/json.h"

#include <stdio.h>

/* A verdict that this client does not know counts as inconclusive. */
Outcome verdict_outcome(const json_t *report);

/* One line, such as "miscompile by gvn in @f". */
char *verdict_headline(const json_t *report);

/* The call and its answers, and what was not compared: whole lines, or nothing. */
char *verdict_facts(const json_t *report);

/* Only the call and its answers, in line with the facts of a crash. */
void verdict_print_call(FILE *stream, const json_t *report);

/* The headline and the facts, after `place`. `diff` may be NULL. */
void verdict_print(FILE *stream, const char *place, const json_t *report, const char *diff);
