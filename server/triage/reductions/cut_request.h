/* Makes the best case's request as small as its test allows. Every step is a trial, and may come to nothing.
 */
#pragma once

#include "server/triage/reductions/search.h"

/* Links the modules and libraries in, moves the module on to just before the guilty pass, and drops needless
 * fields. */
void cut_request(Search *search);

/* Drops the passes that the fault does not need. True if there were any. */
bool cut_needless_passes(Search *search);

/* Drops the plugins and the files that the fault does not need. */
void cut_needless_files(Search *search);

/* Turns bitcode into text if that passes the test too, and says whether it did. */
bool cut_to_text(Search *search);
