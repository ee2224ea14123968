/* Joseph's method in a circular cone beam, its exact adjoint, and FDK's back-projection.
 *
 * The axis is innermost: a pixel holds a column of slices, and a detector a column of rows. Seen
 * from above, all rays to one detector are one, so its crossings serve every row. At a crossing,
 * one column is then the other stretched about the source's plane. cone_kernel.py calls this.
 */
#include "kernel.h"

typedef float Lanes __attribute__((vector_size(4 * WIDE), aligned(4), may_alias));
typedef int Bits __attribute__((vector_size(4 * WIDE)));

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

/* Lane i gets the sum over j of max(0, 1 - sharpness |place + step i - j|) column[j], where the
 * column lies `share` of the way from `near` to `far`. The step is near 1, so a few shifted loads
 * hold all that any lane needs, and nothing is gathered. */
INLINED void interpolate(Lanes *sum, const float *near, const float *far, float share, int count,
                         float place, float step, float sharpness) {
    const Lanes lane = {0, 1, 2, 3, 4, 5, 6, 7};
    float drift = (step - 1) * (WIDE - 1), width = 1 / sharpness;
    int first = floor_within(place + ((drift < 0 ? drift : 0) - width), count) + 1;
    int last = floor_within(place + ((drift > 0 ? drift : 0) + width), count);
    Lanes offset = (place - first) + (step - 1) * lane;
    *sum = (Lanes){0};
    for (int j = first; j <= last; j++, offset -= 1) {
        Lanes weight = 1 - sharpness * (Lanes)((Bits)offset & 0x7fffffff);
        Lanes value = *(const Lanes *)(near + j);
        if (far) value += share * (*(const Lanes *)(far + j) - value);
        *sum += (Lanes)((Bits)weight & (weight > 0)) * value;
    }
}

/* Add to `out` what a column holds at `zoom` times its heights. */
INLINED void add_stretched(float *restrict out, Column to, const float *near, const float *far,
                           Column from, float share, double zoom, float gain) {
    double place = to.first * zoom - from.first;
    for (size_t i = 0; i < to.count; i += WIDE, place += WIDE * zoom) {
        Lanes sum;
        interpolate(&sum, near, far, share, from.count, place, zoom, 1);
        *(Lanes *)(out + i) += gain * sum;
    }
}

/* The adjoint of that. */
INLINED void add_back(const float *restrict out, Column to, float *near, float *far, Column from,
                      float share, double zoom, float gain) {
    double step = 1 / zoom, place = from.first * step - to.first;
    for (size_t i = 0; i < from.count; i += WIDE, place += WIDE * step) {
        Lanes sum;
        interpolate(&sum, out, NULL, 0, to.count, place, step, zoom);
        *(Lanes *)(near + i) += gain * (1 - share) * sum;
        *(Lanes *)(far + i) += gain * share * sum;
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
