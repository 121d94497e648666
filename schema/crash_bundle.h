/* The members of a bundle that the server writes and the client reads, beside input.ll, .bc or .mir. */
#pragma once

#define BUNDLE_RECORD "crash.json"

/* The folder of the request's files, and an object from each file's name to its path in the bundle. */
#define BUNDLE_FILES "files"
#define BUNDLE_FILE_LIST "files.json"
