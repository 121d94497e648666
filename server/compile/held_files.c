#include "server/compile/held_files.h"

#include "server/storage/files.h"

/* While its entry lives, other requests share a large file rather than unpack a copy. */
typedef struct {
    Entry *entry;
    Claim claim;
} Hold;

struct HeldFiles {
    Owner owner; /* the claims borrow its name */
    Hold *holds; /* with room for every file, since a claim may not move */
    size_t count;
};

static void clear_held_files(void *box) {
    HeldFiles *held = box;
    for (Hold *hold = held->holds; hold < held->holds + held->count; hold++) {
        entry_unref(hold->entry);
        claim_release(&hold->claim);
    }
    g_free(held->holds);
}

HeldFiles *held_files_ref(HeldFiles *held) {
    return held ? g_atomic_rc_box_acquire(held) : NULL;
}

void held_files_unref(HeldFiles *held) {
    if (held)
        g_atomic_rc_box_release_full(held, clear_held_files);
}

/* Borrowed. NULL without a `problem` if it is not stored. */
static Blob *fetch(const Compiler *compiler, HeldFiles *held, const EntryId *id, Problem **problem) {
    Hold *hold = &held->holds[held->count++];
    hold->claim = (Claim){
        .budget = compiler->file_budget, .caller = held->owner.name, .is_public = held->owner.is_public};
    hold->entry = cache_get(compiler->cache, id, &hold->claim);
    if (hold->entry && claim_share(&hold->claim, hold->entry, hold->entry->size))
        return hold->entry->result->output;
    if (hold->claim.outcome != CLAIM_GRANTED)
        *problem = problem_with_hint(
            problem_new(503, "overloaded", "the files of waiting jobs take up the server's memory for them"),
            g_strdup("try again once those have run; the server's operator can raise --body-budget"));
    return NULL;
}

static Problem *check_size(size_t size, const Settings *limits) {
    if (size <= (size_t)limits->max_files_size)
        return NULL;
    return problem_with_hint(
        problem_new(413, "files_too_large",
                    "the request's files are larger than the limit of %zu bytes for them all",
                    (size_t)limits->max_files_size),
        g_strdup("the server's operator can raise --max-files-size"));
}

/* Takes `digests`. `name` is that of the first. */
static Problem *missing_files(GStrv digests, const char *name, const char *node) {
    unsigned others = g_strv_length(digests) - 1;
    Problem *problem =
        others ? problem_new(404, "missing_files", "the server lacks the file '%s' and %u more", name, others)
               : problem_new(404, "missing_files", "the server lacks the file '%s'", name);
    problem->missing = digests;
    problem->node = g_strdup(node);
    return problem_with_hint(
        problem,
        g_strdup_printf("upload each with PUT /v1/files/SHA256?node=%s, and send the request again", node));
}

static Problem *fill_in(const Compiler *compiler, HeldFiles *held, const char *space, FileSet *files) {
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal); /* a digest's bytes, or NULL */
    FOR_EACH_FILE (file, files)
        if (file->bytes)
            g_hash_table_insert(known, file->digest.hex, file->bytes);
    g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
    const char *first_missing = NULL;
    size_t size = 0;
    FOR_EACH_FILE (file, files) {
        Problem *problem = NULL;
        if (!g_hash_table_contains(known, file->digest.hex)) {
            EntryId id = file_id_of(space, &file->digest);
            Blob *stored = fetch(compiler, held, &id, &problem);
            g_hash_table_insert(known, file->digest.hex, stored);
            if (!stored)
                g_strv_builder_add(missing, file->digest.hex);
        }
        Blob *bytes = g_hash_table_lookup(known, file->digest.hex);
        if (bytes && !file->bytes)
            file->bytes = blob_ref(bytes);
        if (!bytes && !first_missing)
            first_missing = file->name;
        size += bytes ? blob_size(bytes) : 0;
        problem = problem ? problem : check_size(size, held->owner.limits);
        if (problem)
            return problem;
    }
    return first_missing ? missing_files(g_strv_builder_end(missing), first_missing, compiler->settings->node)
                         : NULL;
}

Problem *held_files_gather(const Compiler *compiler, const Owner *owner, const char *space, FileSet *files,
                           HeldFiles **held) {
    size_t lacking = 0;
    FOR_EACH_FILE (file, files)
        lacking += !file->bytes;
    if (!lacking)
        return check_size(file_set_size(files), owner->limits);
    HeldFiles *fresh = g_atomic_rc_box_new(HeldFiles);
    *fresh = (HeldFiles){.owner = *owner, .holds = g_new0(Hold, lacking)};
    held_files_unref(*held);
    *held = fresh;
    return fill_in(compiler, fresh, space, files);
}
