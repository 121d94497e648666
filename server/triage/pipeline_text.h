/* The text of a pipeline as a tree. Its leaves are the passes, numbered from 0 in the order of the text, and
 * its inner nodes the adaptors, such as function(...). Nothing here knows a pass's name, or recurses. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct PipelineText PipelineText;

/* NULL if the parentheses do not match or a name is missing. White space may be around the text, but not
 * around a name. */
PipelineText *pipeline_text_parse(const char *text);
void pipeline_text_free(PipelineText *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PipelineText, pipeline_text_free)

size_t pipeline_text_leaf_count(const PipelineText *pipeline);

/* With its parameters, as in "sroa<modify-cfg>". Borrowed. */
const char *pipeline_text_leaf(const PipelineText *pipeline, size_t leaf);

/* The leaves whose `keep` is true, inside the adaptors that hold them, for g_free. NULL if none is kept. */
char *pipeline_text_print(const PipelineText *pipeline, const bool *keep);

/* The same for the leaves from `first` up to, but without, `end`. */
char *pipeline_text_print_range(const PipelineText *pipeline, size_t first, size_t end);
