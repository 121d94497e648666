/* The text of a pipeline, as a reduction cuts it up. */
#include "server/triage/pipeline_text.h"
#include "tests/fuzz/fuzz.h"

static void check_range(const PipelineText *pipeline, size_t first, size_t end) {
    g_autofree char *text = pipeline_text_print_range(pipeline, first, end);
    g_assert_true((text != NULL) == (first < end));
    if (!text)
        return;
    g_autoptr(PipelineText) part = pipeline_text_parse(text);
    g_assert_nonnull(part);
    g_assert_cmpuint(pipeline_text_leaf_count(part), ==, end - first);
    for (size_t leaf = first; leaf < end; leaf++)
        g_assert_cmpstr(pipeline_text_leaf(part, leaf - first), ==, pipeline_text_leaf(pipeline, leaf));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(PipelineText) pipeline = pipeline_text_parse(text);
    if (pipeline) {
        size_t count = pipeline_text_leaf_count(pipeline);
        check_range(pipeline, 0, count);
        check_range(pipeline, count / 3, count - count / 3);
    }
    return 0;
}
