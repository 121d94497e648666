#include "server/worker/split/join.h"

#include "schema/split.h"
#include "server/worker/ext/pieces.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"
#include "server/worker/split/dead_code.h"

static ExtBytes *bytes_of(const Object *objects, size_t count) {
    ExtBytes *all = g_new(ExtBytes, count);
    for (size_t i = 0; i < count; i++)
        all[i] = (ExtBytes){objects[i].bytes, objects[i].size};
    return all;
}

static ExtBytes as_hsa_note(ExtBytes metadata) {
    enum { METADATA_NOTE = 32, ALIGNMENT = 4 };
    static const char owner[8] = "AMDGPU";
    const Elf64_Nhdr header = {sizeof "AMDGPU", (Elf64_Word)metadata.size, METADATA_NOTE};
    GString *note = g_string_new_len((const char *)&header, sizeof header);
    g_string_append_len(note, owner, sizeof owner);
    g_string_append_len(note, metadata.bytes, (gssize)metadata.size);
    g_string_append_len(note, (char[ALIGNMENT]){0}, (gssize)(-metadata.size % ALIGNMENT));
    return (ExtBytes){note->str, note->len};
}

/* Some loaders read only one note. */
static void merge_notes(Object *objects, size_t count) {
    ExtBytes metadata = ext_amdgpu_merge_metadata(bytes_of(objects, count), count);
    if (!metadata.size)
        events_end_in_error(NULL, "the parts have no HSA metadata that can be merged");
    ExtBytes note = as_hsa_note(metadata);
    for (Object *object = objects; object < objects + count; object++)
        for (size_t i = 0; i < object->section_count; i++)
            if (object->is_wide && object_section(object, i).sh_type == SHT_NOTE) {
                object_replace_section(object, i, note);
                note.size = 0;
            }
}

static void end_if_faulty(const char *fault) {
    if (fault)
        events_end_in_error(NULL, "%s", fault);
}

ExtBytes join_parts(const Request *request, ExtBytes text) {
    events_enter_stage(STAGE_OUTPUT);
    const json_t *manifest = json_loadb(text.bytes, text.size, 0, NULL);
    size_t count = request->files.count;
    if (!json_is_array(json_object_get(manifest, SPLIT_LOCALS)) || !count)
        events_end_in_error(
            NULL, "a join needs the output of a cut as its module, and the parts' objects as its files");
    Object *objects = g_new(Object, count);
    for (size_t i = 0; i < count; i++)
        objects[i] = object_open(files_content(request->files.items[i].name));

    GStrvBuilder *local = g_strv_builder_new(), *removed = g_strv_builder_new();
    GStrv promoted = json_to_texts(json_object_get(manifest, SPLIT_LOCALS));
    if (promoted)
        g_strv_builder_addv(local, (const char **)promoted);
    if (json_object_get(manifest, SPLIT_GPU))
        merge_notes(objects, count);
    else
        dead_code_disarm(objects, count, json_to_texts(json_object_get(manifest, SPLIT_DISCARDABLE)), local,
                         removed);

    ExtBytes joined = {0};
    bool is_loadable = request->emit == EMIT_HSACO;
    end_if_faulty(ext_link_objects(bytes_of(objects, count), count,
                                   is_loadable ? EXT_LINK_SHARED : EXT_LINK_RELOCATABLE, &joined));
    if (!is_loadable)
        end_if_faulty(
            ext_object_edit_symbols(&joined, g_strv_builder_end(local), g_strv_builder_end(removed)));
    return joined;
}
