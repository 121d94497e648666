/* Lists of target features, such as "+xnack,-ptx70". Each list may be NULL. */
#pragma once

#include <glib.h>

typedef enum { FEATURE_UNSAID, FEATURE_OFF, FEATURE_ON } FeatureState;

/* As in LLVM, the last mention wins. */
FeatureState features_state(const char *features, const char *name);

/* The highest number after "+prefix", or -1. */
gint64 features_highest(const char *features, const char *prefix);

/* Adds an item or a list, which may be empty. */
void features_append(GString *features, const char *more);
