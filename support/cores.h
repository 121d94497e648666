/* How many cores this process can keep busy. */
#pragma once

/* The least of its affinity and the CPU limits of its cgroups, rounded up. `root` holds proc/ and sys/. */
unsigned cores_available(const char *root);
