#include "server/worker/process/pages.h"

#include "support/io.h"

#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

static int advise(uintptr_t start, uintptr_t end, int advice) {
    start &= -(uintptr_t)getpagesize();
    return madvise((void *)start, end - start, advice);
}

/* Linux leaves a file's pages out of a fork, and lets the child fault each one in again, unless the mapping
 * has been written to. So one byte of each is written, unchanged, in the way that a debugger would. Huge
 * pages come first, where the kernel has them for files, since it would not gather them after that write. */
static int hand_down_segments(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED, void *memory) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !segment->p_filesz || segment->p_flags & PF_W)
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, last = start + segment->p_filesz - 1;
        if (!*object->dlpi_name && advise(start, last, MADV_HUGEPAGE) == 0)
            advise(start, last, MADV_COLLAPSE);
        if (pwrite(*(int *)memory, (const void *)last, 1, (off_t)last) != 1)
            return 1;
    }
    return 0;
}

void pages_hand_down(void) {
    int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    dl_iterate_phdr(hand_down_segments, &memory);
    io_close(&memory);
}

void pages_take_variables(void) {
    extern char data_start[], edata[];
    advise((uintptr_t)data_start, (uintptr_t)edata, MADV_POPULATE_WRITE);
}
