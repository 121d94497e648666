/* What a command line of opt or llc asks for. Nothing here touches a file or the environment. */
#pragma once

#include "client/dropin/flags.h"
#include "schema/request.h"

typedef struct {
    FlagAction use;
    char *path;
} NamedPath;

typedef struct {
    Tool tool;
    Request *request;
    char *input;   /* "-" for standard input */
    char *output;  /* NULL if none was named */
    GArray *paths; /* of NamedPath: the values of the flags that take one */
    bool wants_help, wants_version;
    bool forces_binary;   /* opt -f */
    bool discards_output; /* llc -filetype=null */
} Invocation;

typedef bool FileTest(const char *path);

/* `arguments` follow the tool's name, with response files expanded. Only the worker knows which of LLVM's
 * options take a value, so `exists` settles whether the word after one is the input file. Clear `invocation`
 * even after a problem. */
Problem *invocation_parse(Tool tool, char *const *arguments, FileTest *exists,
                          Invocation *invocation) G_GNUC_WARN_UNUSED_RESULT;

void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

/* Where the tool would write, for the caller to free. `output` may be NULL if there is none. */
char *invocation_output_path(const Invocation *invocation, const Blob *output);
