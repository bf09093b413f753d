/* Calls `f` on the bytes in the file `inputs`, in the least kind surroundings that its header allows:
 *
 * - each array ends at a page that cannot be touched, and so is aligned only to its own size;
 * - the inputs cannot be written, and the outputs and the workspace start as garbage;
 * - the thread flushes subnormals and rounds down, and must still do so afterwards;
 * - no more stack may be written than the header states.
 *
 * It prints a byte that is 0 and the outputs, or one that is 1 and the message of the status. */

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "call.h"
#include "f.h"
#ifdef IMAGE
#include "image.h"
#endif

enum { PAGE = 1 << 16, GARBAGE = 0xa5, STACK = F_STACK_BYTES + (1 << 20) };

static const size_t sizes[] = {SIZES F_WORKSPACE_BYTES};
enum { WORKSPACE = sizeof sizes / sizeof *sizes - 1 };
static void *arrays[WORKSPACE + 1];
static unsigned char *stack;
static int status;

#ifdef __x86_64__
static const unsigned long HOSTILE_MODE = 0xbfc0;
#define SET_MODE(mode) __builtin_ia32_ldmxcsr(mode)
#define GET_MODE() (__builtin_ia32_stmxcsr() & ~0x3fu)
#define READ_STACK_POINTER "mov %%rsp, %0"
#else
static const unsigned long HOSTILE_MODE = 0x1800000;
#define SET_MODE(mode) __builtin_aarch64_set_fpcr(mode)
#define GET_MODE() __builtin_aarch64_get_fpcr()
#define READ_STACK_POINTER "mov %0, sp"
#endif

static size_t whole_pages(size_t bytes) {
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

static unsigned char *guarded(size_t bytes) {
    unsigned char *start = mmap(0, whole_pages(bytes) + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(start != MAP_FAILED && !mprotect(start + whole_pages(bytes), PAGE, PROT_NONE));
    memset(start, GARBAGE, whole_pages(bytes));
    return start + whole_pages(bytes) - bytes;
}

static void *call(void *unused) {
    unsigned char *top, *lowest = stack;
    __asm__ volatile(READ_STACK_POINTER : "=r"(top));
    SET_MODE(HOSTILE_MODE);
    status = f(ARGUMENTS(arrays) arrays[WORKSPACE]);
    assert(GET_MODE() == HOSTILE_MODE);
    while (*lowest == GARBAGE) lowest++;
    /* The arguments that are passed on the stack are the caller's own. */
    assert(top - lowest <= F_STACK_BYTES + 8 * WORKSPACE + 64);
    return unused;
}

int main(void) {
    FILE *inputs = fopen("inputs", "rb");
    for (int n = 0; n <= WORKSPACE; n++) {
        /* A workspace may start anywhere, and one that starts just after a cache line has the least to spare. */
        size_t slack = n == WORKSPACE ? (63 - sizes[n]) % 64 : 0;
        unsigned char *start = arrays[n] = guarded(sizes[n] + slack);
        if (n < INPUTS && sizes[n]) {
            assert(fread(start, 1, sizes[n], inputs) == sizes[n]);
            assert(!mprotect(start + sizes[n] - whole_pages(sizes[n]), whole_pages(sizes[n]), PROT_READ));
        }
    }
#ifdef IMAGE
    load_image();
#endif

    pthread_attr_t attributes;
    pthread_t thread;
    stack = guarded(whole_pages(STACK));
    assert(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, whole_pages(STACK)));
    assert(!pthread_create(&thread, &attributes, call, 0) && !pthread_join(thread, 0));

    putchar(status != 0);
    if (status) fputs(f_error(status), stdout);
    for (int n = INPUTS; n < WORKSPACE && !status; n++) fwrite(arrays[n], 1, sizes[n], stdout);
}
