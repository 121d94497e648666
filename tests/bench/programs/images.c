/* Makes up a picture, and decodes it many times from JPEG and from PNG. It prints a sum of the pixels. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void Sink(void *file, void *bytes, int size);
int stbi_write_jpg_to_func(Sink *sink, void *file, int width, int height, int depth, const void *pixels,
                           int quality);
int stbi_write_png_to_func(Sink *sink, void *file, int width, int height, int depth, const void *pixels,
                           int stride);
unsigned char *stbi_load_from_memory(const unsigned char *bytes, int size, int *width, int *height,
                                     int *depth, int wanted);

enum { SIDE = 384, DEPTH = 3, SIZE = SIDE * SIDE * DEPTH, ROUNDS = 60 };

typedef struct {
    unsigned char bytes[2 * SIZE];
    int size;
} File;

static void append(void *data, void *bytes, int size) {
    File *file = data;
    memcpy(file->bytes + file->size, bytes, (size_t)size);
    file->size += size;
}

int main(void) {
    static unsigned char pixels[SIZE];
    static File files[2];
    for (unsigned i = 0; i < SIZE; i++)
        pixels[i] = (unsigned char)(i % (SIDE * DEPTH) / 5 + i / (SIDE * DEPTH) * (i % DEPTH) +
                                    (i * 2654435761U >> 29));
    stbi_write_jpg_to_func(append, &files[0], SIDE, SIDE, DEPTH, pixels, 90);
    stbi_write_png_to_func(append, &files[1], SIDE, SIDE, DEPTH, pixels, 0);
    unsigned long sum = 0;
    for (int round = 0, width, height, depth; round < 2 * ROUNDS; round++) {
        unsigned char *decoded = stbi_load_from_memory(files[round % 2].bytes, files[round % 2].size, &width,
                                                       &height, &depth, DEPTH);
        if (!decoded)
            return 1;
        for (int i = round; i < SIZE; i += 61)
            sum += decoded[i];
        free(decoded);
    }
    printf("%lu\n", sum);
    return 0;
}
