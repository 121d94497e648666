/* What access and storage must agree on. */
#pragma once

/* It bounds the names of tokens too, since a token's name is its namespace unless it is given another. */
enum { LONGEST_NAMESPACE = 63 };
