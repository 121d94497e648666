/* What each flag of clang -cc1 means for a compile whose back end runs elsewhere. The server runs clang's own
 * back end, so a flag that is in no table is simply passed on. */
#pragma once

#include <stddef.h>

typedef enum {
    FLAG_OTHER,        /* passed on, and it may make the object depend on the source's folder */
    FLAG_PLAIN,        /* passed on, and known not to */
    FLAG_FRONT_END,    /* kept from the server, and so from the cache's key */
    FLAG_LOCAL,        /* the whole command must run here */
    FLAG_THIN,         /* the same, except in a back end of ThinLTO */
    FLAG_LOCAL_PASSES, /* passed on, but the passes need something that only the front end's process has */
    FLAG_ACTION,
    FLAG_OUTPUT,
    FLAG_TRIPLE,
    FLAG_LLVM_OPTION,
    FLAG_PLUGIN,
    FLAG_LIBRARY, /* a file for the back end alone to link */
    FLAG_READS,   /* a file that the back end reads */
    FLAG_WRITES,
} FlagKind;

typedef struct {
    FlagKind kind;
    size_t words;      /* 2 if its value is a word of its own */
    const char *value; /* that word, or what follows the last "=" of the flag's name */
    const char *typed; /* for a local one, a pattern of the driver's flags that lead to it; may be NULL */
} Cc1Flag;

/* The flag that `words` starts with. */
Cc1Flag flags_find(char *const *words);

/* The flag as the user typed it among `arguments`, or else `word` itself. */
const char *flags_as_typed(const Cc1Flag *flag, const char *word, char *const *arguments);
