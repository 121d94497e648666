/* The flags of opt and llc that the client must know. It passes all others on, for the worker to judge. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { TOOL_OPT = 1, TOOL_LLC = 2, TOOL_BOTH = TOOL_OPT | TOOL_LLC } Tool;

typedef enum {
    FLAG_FIELD,   /* sets the request's `field` */
    FLAG_LOADS,   /* the same, with a shared library that is sent along */
    FLAG_FORWARD, /* goes into llvm_args */
    FLAG_LOCAL,   /* the service cannot honour it */

    /* These go into llvm_args too, and their value is a path. */
    FLAG_READS,
    FLAG_SEARCHES, /* a folder for .include and .incbin */
    FLAG_WRITES,
    FLAG_WRITES_GRAPHS, /* the start of names that end in .dot */
    FLAG_WRITES_DUMPS,  /* a folder for names that end in .ll */

    FLAG_OUTPUT,
    FLAG_FEATURES,
    FLAG_OPT_LEVEL,
    FLAG_TEXT,
    FLAG_NO_OUTPUT,
    FLAG_FORCE,
    FLAG_FILETYPE,
    FLAG_LANGUAGE,
    FLAG_HELP,
    FLAG_VERSION,
} FlagAction;

typedef struct {
    const char *name; /* may end in a star */
    Tool tools;
    FlagAction action;
    const char *value_name; /* NULL for a switch */
    const char *field;
} Flag;

extern const Flag flag_table[];
extern const size_t flag_count;

static inline bool flag_takes_path(const Flag *flag) {
    return flag->action >= FLAG_READS && flag->action <= FLAG_WRITES_DUMPS;
}

const char *tool_name(Tool tool);

/* This tool's flag if it has one, else the other tool's, else NULL. */
const Flag *flag_named(Tool tool, const char *name);
