/* AMD's target ids, such as gfx90a:sramecc+:xnack-, which LLVM takes as a CPU and features. */
#pragma once

#include "server/worker/ext/ext.h"

/* If -mcpu is a target id, moves its features to -mattr. A bad one ends the job in a refusal. */
void target_id_split(void);

/* What was moved, such as "+sramecc,-xnack". */
const char *target_id_features(void);

/* The feature on which a list contradicts the target id, or NULL. */
const char *target_id_contradiction(const char *features);
