/* Joseph's method for any table of rays, and its exact adjoint. kernel.py calls this.
 *
 * A pixel or a measurement holds 1 or 8 lanes, one for each image, so the loops over lanes become
 * vector instructions. Lines of the image are taken a band at a time, which then stays in the
 * cache while every ray crosses it. A lane's sums have one order, whatever the batch and threads.
 */
#include <Python.h>

#include "kernel.h"

#define EACH_LANE _Pragma("GCC unroll 1") for (int lane = 0; lane < lanes; lane++)
#define EACH_LINE(unrolled) _Pragma(#unrolled) for (int line = 0; line < BAND; line++)

/* A line has one zero before it and two after, on which rays that miss it land. */
enum { BAND = 16, MARGIN = 3 };

typedef struct { int at[BAND]; float share[BAND]; } Crossings;

/* Where a ray crosses the band that begins at line `first`. Returns whether it meets it at all. */
INLINED int cross(const Ray *ray, int first, int size, int lanes, Crossings *found) {
    float start = ray->start + ray->slope * first + 1, slope = ray->slope, most = size + 1;
    float end = start + slope * (BAND - 1);
    if ((start <= 0 && end <= 0) || (start >= most && end >= most)) return 0;
    EACH_LINE(GCC unroll 1) {
        float place = start + slope * line;
        place = place > 0 ? place : 0;
        place = place < most ? place : most;
        found->at[line] = ((int)place + line * (size + MARGIN)) * lanes;
        found->share[line] = place - (int)place;
    }
    return 1;
}

/* Copy lines of the image into the band or, `back`, add them from the band to the image. */
INLINED void move(float *restrict image, float *restrict band, int first, int size, int turned,
                  int lanes, int back) {
    int lines = size - first < BAND ? size - first : BAND;
    for (size_t along = 0; along < (size_t)size; along++)
        for (size_t line = 0; line < (size_t)lines; line++) {
            size_t pixel = turned ? along * size + first + line : (first + line) * size + along;
            float *there = image + pixel * lanes;
            float *here = band + (line * (size + MARGIN) + along + 1) * lanes;
            if (back) EACH_LANE there[lane] += here[lane];
            else EACH_LANE here[lane] = there[lane];
        }
}

INLINED void clear(float *band, int size, int lanes) {
    memset(band, 0, sizeof(float) * BAND * (size + MARGIN) * lanes);
}

INLINED void gather(float *image, float *restrict measured, float *restrict band, const Ray *rays,
                    size_t count, int size, int turned, int first, int lanes) {
    clear(band, size, lanes);
    move(image, band, first, size, turned, lanes, 0);
    for (const Ray *ray = rays; ray < rays + count; ray++, measured += lanes) {
        Crossings found;
        if (ray->turned != turned || !cross(ray, first, size, lanes, &found)) continue;
        float length = ray->length;
        EACH_LANE {
            float sums[2] = {0};
            EACH_LINE(GCC unroll 16) {
                const float *near = band + found.at[line] + lane;
                sums[line % 2] += *near + found.share[line] * (near[lanes] - *near);
            }
            measured[lane] += length * (sums[0] + sums[1]);
        }
    }
}

INLINED void scatter(float *image, const float *restrict measured, float *restrict band,
                     const Ray *rays, size_t count, int size, int turned, int first, int lanes) {
    clear(band, size, lanes);
    for (const Ray *ray = rays; ray < rays + count; ray++, measured += lanes) {
        Crossings found;
        if (ray->turned != turned || !cross(ray, first, size, lanes, &found)) continue;
        float values[WIDE], length = ray->length;
        EACH_LANE values[lane] = length * measured[lane];
        EACH_LINE(GCC unroll 16) {
            float *near = band + found.at[line], share = found.share[line];
            EACH_LANE {
                near[lane] += (1 - share) * values[lane];
                near[lanes + lane] += share * values[lane];
            }
        }
    }
    move(image, band, first, size, turned, lanes, 1);
}

/* Both add to their result, for the rays that are `turned` and the bands from `low` to `high`. */

EXPORTED void project(float *image, float *measured, float *band, const Ray *rays, int count,
                      int size, int turned, int low, int high, int lanes) {
    for (int first = low * BAND; first < high * BAND; first += BAND)
        if (lanes == WIDE) gather(image, measured, band, rays, count, size, turned, first, WIDE);
        else gather(image, measured, band, rays, count, size, turned, first, 1);
}

EXPORTED void back_project(float *image, float *measured, float *band, const Ray *rays, int count,
                           int size, int turned, int low, int high, int lanes) {
    for (int first = low * BAND; first < high * BAND; first += BAND)
        if (lanes == WIDE) scatter(image, measured, band, rays, count, size, turned, first, WIDE);
        else scatter(image, measured, band, rays, count, size, turned, first, 1);
}

/* An empty module, so that pip builds this file and Python finds it. The calls go through ctypes. */
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_kernel"};

PyMODINIT_FUNC PyInit__kernel(void) { return PyModuleDef_Init(&module); }
