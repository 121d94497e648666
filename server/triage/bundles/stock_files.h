/* A job's files have any names, since it has no disk. In a bundle they are real files, and a script that runs
 * on somebody's machine must reach no path outside its own folder. */
#pragma once

#include "schema/request.h"

/* An object from each name to a relative path that is safe to unpack, and is no other's folder. It is the
 * name itself where that will do. */
json_t *stock_files_places(const FileSet *files);

/* Gives the files those paths as their names, also where the other fields name them or their
 * folders. Any other path there, such as that of an output, becomes a plain name. */
void stock_files_localize(Request *request);
