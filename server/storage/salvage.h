/* Copies what can still be read of a damaged database into a sound one. */
#pragma once

#include "server/storage/soundness.h"

/* `empty_file` is absolute. It gets the current format, whichever the source has. */
bool salvage_into(Connection *source, const char *empty_file, Losses *losses, GError **error);
