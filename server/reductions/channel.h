/* How the daemon and a confined llvm-reduce talk, over one socket of packets.
 *
 * 1. The daemon sends one byte, with the module as a descriptor.
 * 2. Each run of the test sends one byte, with a candidate as a descriptor, and gets a verdict.
 * A packet without a descriptor is a text, which says why llvm-reduce could not be started. */
#pragma once

#define SANDBOX_PROGRAM "irmill-reduce-sandbox"
#define TEST_PROGRAM "irmill-reduce-test"

enum { REDUCE_CHANNEL = 3, LONGEST_COMPLAINT = 512 };
enum { VERDICT_SAME = 'y', VERDICT_DIFFERENT = 'n' };
