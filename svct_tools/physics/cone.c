/* Joseph's method in 3-D, its exact adjoint, and FDK's back-projection. cone_kernel.py calls this.
 *
 * The axis is innermost: a pixel holds a column of slices, and a detector column holds its rows.
 * If the detector is upright, all rays to one of its columns are one ray when seen from above, so
 * its crossings serve every row. At a crossing, one column is then the other, stretched and
 * shifted. A tilted detector's rays are traced one by one.
 */
#include <math.h>

#include "kernel.h"

typedef float Lanes __attribute__((vector_size(4 * WIDE), aligned(4), may_alias));
typedef float Pair __attribute__((vector_size(8), aligned(4), may_alias));
typedef int Bits __attribute__((vector_size(4 * WIDE)));
#define AT(values, i) (*(Lanes *)((values) + (i)))

/* X and Y are the grid's indices. */
typedef struct { double point[3], direction[3]; } Line;

/* The rays to one column of the detector: the ray to row r is `reference` + r `change`. */
typedef struct { Line reference, change; } Sheet;

/* At line k of the grid, a ray is at `ray.start` + `ray.slope` k, and at `height` + `climb` k. */
typedef struct { Ray ray; double height, climb; } Path;

/* A column has `count` values, a multiple of WIDE, with WIDE zeros before and after them. The
 * first lies `first` from the middle. */
typedef struct { double first; size_t count; } Column;

static const double MIN_DEPTH = 1e-3;

INLINED size_t stride(Column column) { return column.count + 2 * WIDE; }

/* The floor of a value that is first brought between -WIDE and `most`. */
INLINED int floor_within(float value, float most) {
    value = value > -WIDE ? value : -WIDE;
    return (int)((value < most ? value : most) + WIDE) - WIDE;
}

/* Value i of `out` gets the sum over j of max(0, 1 - sharpness |place + step i - j|) column[j].
 * The step is near 1, so a few shifted loads hold all that WIDE values need, and nothing is
 * gathered. Which loads those are is found beforehand, in a loop that the compiler vectorises. */
INLINED void resample(float *restrict out, int groups, const float *restrict column, int count,
                      double place, double step, float sharpness) {
    const Lanes lane = {0, 1, 2, 3, 4, 5, 6, 7};
    float excess = (float)step - 1, drift = excess * (WIDE - 1), width = 1 / sharpness;
    float start[groups];
    int first[groups], last[groups];
    for (int g = 0; g < groups; g++) {
        float at = place + g * (WIDE * step);
        first[g] = floor_within(at + ((drift < 0 ? drift : 0) - width), count) + 1;
        last[g] = floor_within(at + ((drift > 0 ? drift : 0) + width), count);
        start[g] = at - first[g];
    }
    for (int g = 0; g < groups; g++) {
        Lanes sum = {0}, offset = start[g] + excess * lane;
        for (int j = first[g]; j <= last[g]; j++, offset -= 1) {
            Lanes weight = 1 - sharpness * (Lanes)((Bits)offset & 0x7fffffff);
            sum += (Lanes)((Bits)weight & (weight > 0)) * AT(column, j);
        }
        AT(out, g * WIDE) = sum;
    }
}

/* Add to `out` what the column `share` of the way from `near` to `far` holds at `zoom` times its
 * heights, plus `shift`. */
INLINED void add_stretched(float *restrict out, Column to, const float *near, const float *far,
                           Column from, float share, double zoom, double shift, float gain) {
    float between[stride(from)], stretched[to.count];
    near -= WIDE, far -= WIDE;
    for (size_t i = 0; i < stride(from); i += WIDE)
        AT(between, i) = AT(near, i) + share * (AT(far, i) - AT(near, i));
    double place = to.first * zoom + shift - from.first;
    resample(stretched, to.count / WIDE, between + WIDE, from.count, place, zoom, 1);
    for (size_t i = 0; i < to.count; i += WIDE) AT(out, i) += gain * AT(stretched, i);
}

/* The adjoint of that. */
INLINED void add_back(const float *restrict out, Column to, float *near, float *far, Column from,
                      float share, double zoom, double shift, float gain) {
    float between[from.count];
    double step = 1 / zoom, place = (from.first - shift) * step - to.first;
    resample(between, from.count / WIDE, out, to.count, place, step, zoom);
    for (size_t i = 0; i < from.count; i += WIDE) {
        AT(near, i) += gain * (1 - share) * AT(between, i);
        AT(far, i) += gain * share * AT(between, i);
    }
}

INLINED Path path(const Sheet *sheet, double row) {
    double point[3], direction[3];
    for (int axis = 0; axis < 3; axis++) {
        point[axis] = sheet->reference.point[axis] + row * sheet->change.point[axis];
        direction[axis] = sheet->reference.direction[axis] + row * sheet->change.direction[axis];
    }
    int turned = fabs(direction[0]) >= fabs(direction[1]);
    double slope = direction[turned] / direction[!turned];
    double climb = direction[2] / direction[!turned];
    Ray ray = {point[turned] - slope * point[!turned], slope, sqrt(1 + slope * slope), turned};
    return (Path){ray, point[2] - climb * point[!turned], climb};
}

/* The part of the volume that one call works on. It has a border of one empty pixel. */
typedef struct {
    float *volume;
    Column slices;
    size_t along, across;
    int size, turned, low, high;
} Part;

INLINED void trace_upright(Part part, const Sheet *sheet, float *measured, Column rows, int back) {
    Path first = path(sheet, 0), second = path(sheet, 1);
    if (first.ray.turned != part.turned) return;
    for (int line = part.low; line < part.high; line++) {
        double place = first.ray.start + first.ray.slope * line + 1;
        double shift = first.height + first.climb * line;
        double depth = second.height + second.climb * line - shift;
        if (place <= 0 || place >= part.size + 1 || depth < MIN_DEPTH) continue;
        float *near = part.volume + (line + 1) * part.across + (int)place * part.along + WIDE;
        float *far = near + part.along, share = place - (int)place, length = first.ray.length;
        if (back) add_back(measured, rows, near, far, part.slices, share, depth, shift, length);
        else add_stretched(measured, rows, near, far, part.slices, share, depth, shift, length);
    }
}

INLINED float clamp(float value, float most) {
    value = value > 0 ? value : 0;
    return value < most ? value : most;
}

/* Rays that leave the volume land on its empty border, and those that step the other way get no
 * length. The loop that finds the crossings then has no branches, and is vectorised. */
INLINED void trace_tilted(Part part, const Sheet *sheet, float *measured, Column rows, int back) {
    int count = rows.count, any = 0, pixel[count], slice[count];
    float start[count], slope[count], height[count], climb[count], length[count];
    float share[count], up[count];
    for (int row = 0; row < count; row++) {
        Path own = path(sheet, rows.first + row);
        start[row] = own.ray.start + 1, slope[row] = own.ray.slope;
        height[row] = own.height - part.slices.first + WIDE, climb[row] = own.climb;
        length[row] = own.ray.turned == part.turned ? own.ray.length : 0;
        any |= own.ray.turned == part.turned;
    }
    for (int line = part.low; any && line < part.high; line++) {
        for (int row = 0; row < count; row++) {
            float place = clamp(start[row] + slope[row] * line, part.size + 1);
            float level = clamp(height[row] + climb[row] * line, part.slices.count + WIDE);
            pixel[row] = clamp(place, part.size), share[row] = place - pixel[row];
            slice[row] = level, up[row] = level - slice[row];
        }
        float *crossed = part.volume + (line + 1) * part.across;
        for (int row = 0; row < count; row++) {
            Pair *near = (Pair *)(crossed + pixel[row] * part.along + slice[row]);
            Pair *far = (Pair *)((float *)near + part.along), weights = {1 - up[row], up[row]};
            if (back) {
                weights *= length[row] * measured[row];
                *near += (1 - share[row]) * weights;
                *far += share[row] * weights;
            } else {
                weights *= *near + share[row] * (*far - *near);
                measured[row] += length[row] * (weights[0] + weights[1]);
            }
        }
    }
}

INLINED void trace(float *volume, Column slices, float *measured, Column rows, const Sheet *sheets,
                   int count, int size, int upright, int turned, int low, int high, int back) {
    size_t right = stride(slices), down = right * (size + 2);
    size_t along = turned ? down : right, across = turned ? right : down;
    Part part = {volume, slices, along, across, size, turned, low, high};
    measured += WIDE;
    for (const Sheet *sheet = sheets; sheet < sheets + count; sheet++, measured += stride(rows))
        if (upright) trace_upright(part, sheet, measured, rows, back);
        else trace_tilted(part, sheet, measured, rows, back);
}

/* Both add to their result, for the rays that are `turned` and the lines from `low` to `high`. */

EXPORTED void cone_project(float *volume, float *measured, const Sheet *sheets,
                           const Column *slices, const Column *rows, int count, int size,
                           int upright, int turned, int low, int high) {
    trace(volume, *slices, measured, *rows, sheets, count, size, upright, turned, low, high, 0);
}

EXPORTED void cone_back_project(float *volume, float *measured, const Sheet *sheets,
                                const Column *slices, const Column *rows, int count, int size,
                                int upright, int turned, int low, int high) {
    trace(volume, *slices, measured, *rows, sheets, count, size, upright, turned, low, high, 1);
}

/* Add one filtered view to `count` pixels. A pixel's slice at height z lands at the detector
 * coordinate `column`, in the row (z - `rise`) `zoom`. */
EXPORTED void cone_add_view(float *volume, const float *view, const float *column,
                            const float *zoom, const float *rise, const Column *slices,
                            const Column *rows, int count) {
    for (int pixel = 0; pixel < count; pixel++) {
        int left = column[pixel];
        float own = zoom[pixel];
        const float *near = view + left * stride(*rows) + WIDE;
        add_stretched(volume + pixel * stride(*slices) + WIDE, *slices, near, near + stride(*rows),
                      *rows, column[pixel] - left, own, -rise[pixel] * own, own * own);
    }
}
