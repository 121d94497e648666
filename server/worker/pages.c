#include "server/worker/pages.h"

#include "support/io.h"

#include <fcntl.h>
#include <glib.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux leaves a file's pages out of a fork, and lets the child fault each one in again, unless the mapping
 * has been written to. So one byte of each is written, unchanged, in the way that a debugger would. */
static int touch_segments(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED, void *memory) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        uintptr_t last = object->dlpi_addr + segment->p_vaddr + segment->p_filesz - 1;
        if (segment->p_type == PT_LOAD && segment->p_filesz && !(segment->p_flags & PF_W) &&
            pwrite(*(int *)memory, (const void *)last, 1, (off_t)last) != 1)
            return 1;
    }
    return 0;
}

void pages_hand_down(void) {
    int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    dl_iterate_phdr(touch_segments, &memory);
    io_close(&memory);
}

void pages_take_variables(void) {
    extern char data_start[], edata[];
    uintptr_t first = (uintptr_t)data_start & -(uintptr_t)getpagesize();
    madvise((void *)first, (uintptr_t)edata - first, MADV_POPULATE_WRITE);
}
