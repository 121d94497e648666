/* A job's files, which lie in its own memory: those that the request sent, and those that the job writes. A
 * name is only a key, so no real path is ever reached. Nothing here uses the heap, since file_calls.c calls
 * it from a signal handler. Functions that return a number give 0, or an errno negated. */
#pragma once

#include "server/worker/ext/ext.h"

#include <stdint.h>

/* Of all files and folders, also those that were removed. */
enum { MOST_NAMES = 200000 };

typedef struct {
    char *bytes;
    size_t size, capacity; /* `capacity` is 0 while the bytes are the request's */
    uint64_t number;
    bool is_written, is_folder;
} File;

typedef struct {
    uint64_t most_written_bytes;
    void (*on_too_many)(void), (*on_too_large)(void), (*on_no_memory)(void); /* none may return */
} FileLimits;

void files_limit(const FileLimits *limits);

/* Borrows the bytes, after which a NUL must follow. */
void files_add(const char *name, ExtBytes content);

/* Another name for a file, unless that name is taken. */
void files_add_name(const char *name, const char *existing);

/* No bytes if there is no such file. */
ExtBytes files_content(const char *name);

/* NULL if there is none. Whatever holds a file is a folder. */
File *files_find(const char *name);

/* Finds or makes one, to be written. NULL if the name is a folder's, or cannot be an artifact's. */
File *files_open_to_write(const char *name);

/* Only for a file that was opened to write. New bytes are zero. */
void files_resize(File *file, size_t size);

int files_make_folder(const char *name);
int files_remove(const char *name);
int files_rename(const char *from, const char *to);

void files_each_written(void (*visit)(const char *name, ExtBytes content));
uint64_t files_written_bytes(void);

/* Zeroed memory that lasts as long as the job. */
void *files_allocate(size_t size);
