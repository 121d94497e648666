/* The difference between two texts, by the diff program. */
#pragma once

#include "schema/problem.h"

/* In the unified format, under these labels. A text that is NULL counts as empty. */
Problem *text_diff(const char *const labels[2], const Blob *const texts[2],
                   Blob **difference) G_GNUC_WARN_UNUSED_RESULT;
