/* The last job of a split compile. Its module is the cut's manifest, and its files are the parts' objects. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

ExtBytes join_parts(const Request *request, ExtBytes manifest);
