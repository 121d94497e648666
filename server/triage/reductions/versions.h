/* Runs a reduction's best case on every toolchain. */
#pragma once

#include "server/triage/reductions/search.h"

/* The rows of "versions". A toolchain passes only if it does so in the first `variants` of the request. One
 * that could not be tried is left out, as is one that the case's plugins cannot fit. */
json_t *versions_try(Search *search, int variants);
