/* What the client reads of clang's and lld's files: a module, a list of jobs, and an index. */
#include "client/launcher/source_name.h"
#include "client/thinlto/index.h"
#include "client/thinlto/job_list.h"
#include "client/thinlto/module.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Blob) input = blob_copy(data, size);
    g_auto(JobList) list = {0};
    g_autoptr(Problem) problem = job_list_parse(input, &list);
    g_assert_true(problem || list.common);
    g_autoptr(GPtrArray) paths = g_ptr_array_new(), names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, "a.o");
    g_ptr_array_add(paths, "libb.a(b.o at 78).3.5B55.o");
    for (size_t rank = 0; rank < paths->len; rank++)
        g_ptr_array_add(names, index_name_of(rank));
    g_autoptr(Blob) renamed = index_rename_modules(input, paths);
    g_autoptr(Blob) again = renamed ? index_rename_modules(renamed, names) : NULL;
    g_assert_true(!again || g_str_equal(blob_digest(again)->hex, blob_digest(renamed)->hex));
    g_autoptr(Blob) replaced = index_replace_modules(input, paths, (ModuleHash[2]){0});
    g_autoptr(ModuleFacts) facts G_GNUC_UNUSED = module_read_facts(input);
    blob_unref(replaced ? index_rename_modules(replaced, paths) : NULL);
    g_autoptr(GArray) guids =
        g_array_append_vals(g_array_new(false, false, sizeof(uint64_t)), &(uint64_t){size}, 1);
    g_autoptr(Blob) amended = index_add_locals(input, module_is_pic(input), guids);
    g_autoptr(GArray) summaries = amended ? index_summaries(amended) : NULL;
    g_assert_true(!summaries || summaries->len);
    blob_unref(source_name_replace(input, "a.c"));
    return 0;
}
