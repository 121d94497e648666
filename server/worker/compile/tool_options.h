/* The options that opt and llc declare themselves, which LLVM's libraries therefore do not know. */
#pragma once

#include "schema/stock_tools.h"
#include "server/worker/drivers/drivers.h"

#include <stdnoreturn.h>

#define EXTENSION_PREFIX "passes-ep-"

typedef struct ToolOption ToolOption;

ExtToolFlags tool_options_defaults(void);

/* NULL if neither tool of this LLVM has it. */
const ToolOption *tool_option_named(const char *name, const StockTools *tools);
void tool_option_each(ExtNameVisitor *visit, void *user);

bool tool_option_needs_value(const ToolOption *option);

/* `value` may be NULL. A bad one ends the job in a refusal, and so does an option that no tool of the job
 * reads. */
void tool_option_set(const ToolOption *option, const char *name, const char *value, const StockTools *tools,
                     ExtToolFlags *flags);

/* Refuses options that contradict each other, or the request. */
void tool_options_check(const ExtToolFlags *flags, const Request *request);

/* For every kind of option. Both take `hint`, which may be NULL. */
noreturn void option_refuse(const char *code, char *hint, const char *name, const char *complaint);
noreturn void option_refuse_value(const char *name, const char *value);

/* Adds a copy of `item` to a list of ExtToolFlags. */
void option_append(char ***list, const char *item);
