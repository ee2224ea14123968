/* The layers of the small U-Net and their gradients, in float32 on x86 CPUs.

   Images are (count, height, width, channels) and kernels (3, 3, inputs, outputs). Channels come
   in multiples of 16. The two headers have the arithmetic, and are compiled here once for AVX-512
   and once for AVX2. An image's result does not depend on its batch or on the threads. */
#include <Python.h>
#include <math.h>
#include <omp.h>
#include <string.h>

/* GROUP tiles are worked on together, so that their points stay in the cache. */
enum { GROUP = 32, ROWS = 4, MAX_CHANNELS = 1024 };

/* The points are 0, +-NEAR, +-FAR and infinity. They round better than the usual 1 and 2. */
#define NEAR 0.70710678f
#define FAR 1.41421356f
#define EACH(i, count) _Pragma("GCC unroll 36") for (int i = 0; i < (count); i++)
#define INLINED static inline __attribute__((always_inline, target(FEATURES)))
#define COMPILED static __attribute__((target(FEATURES)))

typedef struct { int count, height, width, inputs, outputs, threads, lanes; } Shape;
typedef struct { long image; int row, column; } Tile;

/* What becomes of a convolution's result y, in this order. Any of them may be null.
   y += bias; y += residual; y *= silu'(slope_at); activated = silu(y). */
typedef struct { const float *bias, *residual, *slope_at; float *activated; } Finish;

/* out (rows, columns) = left (rows, depth) times right (depth, columns), or that added to it. */
typedef struct {
    const float *left, *right;
    float *out;
    long rows, depth, columns, row_step, depth_step, add;
} Product;

static const float ZEROS[MAX_CHANNELS], ONES[] = {[0 ... MAX_CHANNELS - 1] = 1};

/* Planes are a cache line longer than they need be, or all 36 would compete for the same lines. */
static inline long plane(int channels) { return GROUP * channels + 16; }
static inline long kernel_plane(Shape s) { return (long)s.inputs * s.outputs + 16; }
static inline long planes(Shape s) { return 36 * (plane(s.inputs) + plane(s.outputs)); }

static inline long tile_count(Shape s) {
    return (long)s.count * ((s.height + 3) / 4) * ((s.width + 3) / 4);
}

static inline Tile tile_at(Shape s, long number) {
    int down = (s.height + 3) / 4, across = (s.width + 3) / 4;
    return (Tile){number / across / down, number / across % down * 4, number % across * 4};
}

/* The number of the pixel (i, j) from a tile's corner, or -1 outside the image. */
static inline long pixel_at(Shape s, Tile tile, int i, int j) {
    int row = tile.row + i, column = tile.column + j;
    if (row < 0 || row >= s.height || column < 0 || column >= s.width) return -1;
    return (tile.image * s.height + row) * s.width + column;
}

#define NAMED(name) name##_16
#define LANES 16
#define WIDEST 4
#define FEATURES "avx512f,fma"
#include "activations.h"
#include "winograd.h"
#undef NAMED
#undef LANES
#undef WIDEST
#undef FEATURES

#define NAMED(name) name##_8
#define LANES 8
#define WIDEST 3
#define FEATURES "avx2,fma"
#include "activations.h"
#include "winograd.h"

#define CHOSEN(name) (shape->lanes == 16 ? name##_16 : name##_8)

/* The floats in this CPU's widest vectors, or 0 if it can run neither version. */
int widest_lanes(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return __builtin_cpu_supports("avx512f") ? 16 : 8;
}

/* The floats of `scratch` that each thread needs. */
int scratch_size(const Shape *shape) { return 36 * kernel_plane(*shape) + planes(*shape); }

void convolve(
    const Shape *shape, float *x, float *kernel, float *y, float *scratch,
    float *bias, float *residual, float *slope_at, float *activated
) {
    CHOSEN(convolve)(x, kernel, y, scratch, (Finish){bias, residual, slope_at, activated}, *shape);
}

void kernel_gradient(const Shape *shape, float *x, float *dy, float *shares, float *scratch) {
    CHOSEN(kernel_gradient)(x, dy, shares, scratch, *shape);
}

void normalise(const Shape *shape, float *x, float *modulation, float *y) {
    CHOSEN(normalise)(x, modulation, y, *shape);
}

void normalise_backward(
    const Shape *shape, float *x, float *modulation, float *dy, float *residual, float *dmodulation
) {
    CHOSEN(normalise_backward)(x, modulation, dy, residual, dmodulation, *shape);
}

/* Python loads this file with ctypes, but an extension must also be a module. */
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_layers"};

PyMODINIT_FUNC PyInit__layers(void) { return PyModuleDef_Init(&module); }
