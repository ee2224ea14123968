/* Joseph's method in a circular cone beam, its exact adjoint, and FDK's back-projection.
 *
 * The axis is innermost: a pixel holds a column of slices, and a detector a column of rows. Seen
 * from above, all rays to one detector are one, so its crossings serve every row. At a crossing,
 * one column is then the other stretched about the source's plane. cone_kernel.py calls this.
 */
#include "kernel.h"

typedef float Lanes __attribute__((vector_size(4 * WIDE), aligned(4), may_alias));
typedef int Bits __attribute__((vector_size(4 * WIDE)));
#define AT(values, i) (*(Lanes *)((values) + (i)))

/* At line k it has come `depth` + `deepening` k of the way from the source to the axis. */
typedef struct { Ray ray; double depth, deepening; } Sheet;

/* A column has `count` values, a multiple of WIDE, with WIDE zeros before and after them. The
 * first lies at the height `first` above the source's plane. */
typedef struct { double first; size_t count; } Column;

static const double LEAST_DEPTH = 1e-3;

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
 * heights. */
INLINED void add_stretched(float *restrict out, Column to, const float *near, const float *far,
                           Column from, float share, double zoom, float gain) {
    float between[stride(from)], stretched[to.count];
    near -= WIDE, far -= WIDE;
    for (size_t i = 0; i < stride(from); i += WIDE)
        AT(between, i) = AT(near, i) + share * (AT(far, i) - AT(near, i));
    double place = to.first * zoom - from.first;
    resample(stretched, to.count / WIDE, between + WIDE, from.count, place, zoom, 1);
    for (size_t i = 0; i < to.count; i += WIDE) AT(out, i) += gain * AT(stretched, i);
}

/* The adjoint of that. */
INLINED void add_back(const float *restrict out, Column to, float *near, float *far, Column from,
                      float share, double zoom, float gain) {
    float between[from.count];
    double step = 1 / zoom, place = from.first * step - to.first;
    resample(between, from.count / WIDE, out, to.count, place, step, zoom);
    for (size_t i = 0; i < from.count; i += WIDE) {
        AT(near, i) += gain * (1 - share) * AT(between, i);
        AT(far, i) += gain * share * AT(between, i);
    }
}

/* The volume has a border of one empty pixel. */
INLINED void trace(float *volume, Column slices, float *readings, Column rows, const Sheet *sheets,
                   int count, int size, int turned, int low, int high, int back) {
    size_t right = stride(slices), down = right * (size + 2);
    size_t along = turned ? down : right, across = turned ? right : down;
    readings += WIDE;
    for (const Sheet *sheet = sheets; sheet < sheets + count; sheet++, readings += stride(rows)) {
        if (sheet->ray.turned != turned) continue;
        for (int line = low; line < high; line++) {
            double place = sheet->ray.start + sheet->ray.slope * line + 1;
            double depth = sheet->depth + sheet->deepening * line;
            if (place <= 0 || place >= size + 1 || depth < LEAST_DEPTH) continue;
            float *near = volume + (line + 1) * across + (int)place * along + WIDE;
            float share = place - (int)place, length = sheet->ray.length;
            if (back) add_back(readings, rows, near, near + along, slices, share, depth, length);
            else add_stretched(readings, rows, near, near + along, slices, share, depth, length);
        }
    }
}

/* Both add to their result, for the rays that are `turned` and the lines from `low` to `high`. */

EXPORTED void cone_project(float *volume, float *readings, const Sheet *sheets,
                           const Column *slices, const Column *rows, int count, int size,
                           int turned, int low, int high) {
    trace(volume, *slices, readings, *rows, sheets, count, size, turned, low, high, 0);
}

EXPORTED void cone_back_project(float *volume, float *readings, const Sheet *sheets,
                                const Column *slices, const Column *rows, int count, int size,
                                int turned, int low, int high) {
    trace(volume, *slices, readings, *rows, sheets, count, size, turned, low, high, 1);
}

/* Add one filtered view to `count` pixels, which land at `left` + `share` with this `zoom`. */
EXPORTED void cone_smear(float *volume, const float *view, const int *left, const float *share,
                         const float *zoom, const Column *slices, const Column *rows, int count) {
    for (int pixel = 0; pixel < count; pixel++) {
        const float *near = view + left[pixel] * stride(*rows) + WIDE;
        add_stretched(volume + pixel * stride(*slices) + WIDE, *slices, near, near + stride(*rows),
                      *rows, share[pixel], zoom[pixel], zoom[pixel] * zoom[pixel]);
    }
}
