/* A reduction from beginning to end, in the order of its steps. */
#pragma once

#include "server/triage/reductions/search.h"

/* Confirms the fault and makes its case smaller, until done or stopped. NULL, or why it cannot. */
Problem *steps_reduce(Search *search);

/* For a search that has a witness. Returns the "result". */
json_t *steps_conclude(Search *search);
