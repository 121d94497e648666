/* Makes the best case's request as small as its crash allows. Every step is a trial, and may come to nothing.
 */
#pragma once

#include "server/triage/reductions/search.h"

/* Links the libraries in, moves the module on to just before the guilty pass, and drops needless fields. */
void cut_request(Search *search);

/* Drops the passes that the crash does not need. True if there were any. */
bool cut_needless_passes(Search *search);

/* Turns bitcode into text if that crashes alike, and says whether it did. */
bool cut_to_text(Search *search);
