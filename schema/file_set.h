/* Files by name: those that a request gives its job, and the artifacts that a job writes. */
#pragma once

#include "schema/problem.h"

enum { MOST_FILES = 10000, LONGEST_FILE_NAME = 4095 };

typedef struct {
    char *name; /* normal, as file_name_normalize leaves it */
    Digest digest;
    Blob *bytes; /* NULL while the file is known only by its digest */
} NamedFile;

/* Owns its names and references. It is sorted by name, and all zero when empty. */
typedef struct {
    NamedFile *items;
    size_t count;
} FileSet;

#define FOR_EACH_FILE(file, set)                                                                             \
    for (NamedFile *file = (set)->items; file && file < (set)->items + (set)->count; file++)

/* A name is a path that is never looked up on a disk, so "a/../b", "./b" and "b" are one name. This rewrites
 * one in place, without the heap. */
void file_name_normalize(char *name);
char *file_name_normal(const char *name);

/* NULL, or why this can be no file's name. It does not use the heap either. */
const char *file_name_fault(const char *name);

/* Give `bytes`, of which it takes a reference, or else a digest. A file may be given twice if it is the same.
 * NULL, or why it is refused. */
Problem *file_set_add(FileSet *set, const char *name, Blob *bytes,
                      const Digest *digest) G_GNUC_WARN_UNUSED_RESULT;

/* From NAME:SHA256. */
Problem *file_set_add_text(FileSet *set, const char *text) G_GNUC_WARN_UNUSED_RESULT;

/* From an object of names, each with {"text"}, {"base64"} or {"sha256"}. */
Problem *file_set_add_json(FileSet *set, const json_t *object) G_GNUC_WARN_UNUSED_RESULT;

/* The same form, with digests only. */
json_t *file_set_to_json(const FileSet *set);

/* By any spelling of the name. NULL if there is none. */
NamedFile *file_set_find(const FileSet *set, const char *name);

/* Of the files that have their bytes. */
size_t file_set_size(const FileSet *set);

FileSet file_set_copy(const FileSet *set);
void file_set_clear(FileSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileSet, file_set_clear)
