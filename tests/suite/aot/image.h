/* Loads `f` from a program that was linked for Apple's systems or for Windows, with `f` as its entry point. Code that is
 * position independent and imports nothing needs only to be copied to memory. */

#include <stdint.h>

#if defined IMAGE_IS_PE && defined __x86_64__
static int __attribute__((ms_abi)) (*loaded)();
#else
static int (*loaded)();
#endif
#define f loaded
#define f_error(status) "it has failed"

static void load_image(void) {
    static unsigned char file[1 << 20];
    unsigned char *memory = mmap(0, 4 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(fread(file, 1, sizeof file, fopen(IMAGE, "rb")) < sizeof file);
#define AT(bits, offset) (*(uint##bits##_t *)(file + (offset)))
#ifdef IMAGE_IS_PE
    size_t header = AT(32, 60), section = header + 24 + AT(16, header + 20);
    for (int n = 0; n < AT(16, header + 6); n++, section += 40) {
        memcpy(memory + AT(32, section + 12), file + AT(32, section + 20), AT(32, section + 16));
    }
    loaded = (void *)(memory + AT(32, header + 40));
#else
    enum { SEGMENT = 0x19, MAIN = 0x28 };
    for (size_t n = 0, command = 32; n < AT(32, 16); n++, command += AT(32, command + 4)) {
        /* Addresses start at 4 GB. */
        if (AT(32, command) == SEGMENT) memcpy(memory + AT(32, command + 24), file + AT(64, command + 40), AT(64, command + 48));
        if (AT(8, command) == MAIN) loaded = (void *)(memory + AT(64, command + 8));
    }
#endif
    __builtin___clear_cache((char *)memory, (char *)memory + (4 << 20));
}
