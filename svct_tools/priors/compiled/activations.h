/* What a block does to each pixel between its convolutions, for vectors of LANES floats.

   In torch each of these steps would be a pass through memory, and together they would take as
   long as the convolutions. */

/* It has no call to expf, so that the compiler can put it in vectors. The error is under 2e-7. */
INLINED float NAMED(sigmoid)(float x) {
    float power = -1.44269504f * x; /* exp(-x) = 2^power */
    power = power < -60 ? -60 : power > 60 ? 60 : power;
    int exponent = (int)(power + 127.5f);
    float f = (power - (exponent - 127)) * 0.69314718f;
    float series = 1 / 24.f + f * (1 / 120.f + f * (1 / 720.f));
    series = 1 + f * (1 + f * (1 / 2.f + f * (1 / 6.f + f * series)));
    union { int bits; float value; } whole = {exponent << 23};
    return 1 / (1 + whole.value * series);
}

INLINED float NAMED(silu)(float x) { return x * NAMED(sigmoid)(x); }

INLINED float NAMED(silu_slope)(float x) {
    float s = NAMED(sigmoid)(x);
    return s * (1 + x * (1 - s));
}

#ifndef EACH_CHANNEL
#define PRAGMA(text) _Pragma(#text)
#define EACH_CHANNEL(...) \
    PRAGMA(omp simd simdlen(LANES) __VA_ARGS__) for (long c = 0; c < (channels & -16); c++)
#endif

INLINED void NAMED(finish_pixel)(float *images, Finish finish, long at, int channels) {
    float *y = images + at;
    if (finish.bias) { EACH_CHANNEL() y[c] += finish.bias[c]; }
    if (finish.residual) { EACH_CHANNEL() y[c] += finish.residual[at + c]; }
    if (finish.slope_at) { EACH_CHANNEL() y[c] *= NAMED(silu_slope)(finish.slope_at[at + c]); }
    if (finish.activated) { EACH_CHANNEL() finish.activated[at + c] = NAMED(silu)(y[c]); }
}

/* The sum of a * b over the channels. */
INLINED float NAMED(dot)(const float *a, const float *b, int channels) {
    float sums[16] = {0};
    for (int first = 0; first < channels; first += 16) {
        #pragma omp simd
        for (int c = 0; c < 16; c++) sums[c] += a[first + c] * b[first + c];
    }
    EACH(c, 8) sums[c] += sums[c + 8];
    EACH(c, 4) sums[c] += sums[c + 4];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* Layer normalisation of one pixel, into `unit`. Returns what it was multiplied by. */
INLINED float NAMED(standardise)(const float *x, float *unit, int channels) {
    float mean = NAMED(dot)(x, ONES, channels) / channels;
    EACH_CHANNEL() unit[c] = x[c] - mean;
    float gain = 1 / sqrtf(NAMED(dot)(unit, unit, channels) / channels + 1e-5f);
    EACH_CHANNEL() unit[c] *= gain;
    return gain;
}

/* y = silu(layer_norm(x) (1 + scale) + shift), with `modulation` (count, scale and shift). */
COMPILED void NAMED(normalise)(const float *x, const float *modulation, float *y, Shape shape) {
    int channels = shape.inputs;
    #pragma omp parallel for num_threads(shape.threads)
    for (long row = 0; row < (long)shape.count * shape.height; row++) {
        const float *scale = modulation + row / shape.height * 2 * channels;
        const float *shift = scale + channels;
        float *first = y + row * shape.width * channels, *end = first + shape.width * channels;
        for (float *h = first; h < end; h += channels) NAMED(standardise)(x + (h - y), h, channels);
        for (float *h = first; h < end; h += channels) {
            EACH_CHANNEL() h[c] = NAMED(silu)(h[c] * (1 + scale[c]) + shift[c]);
        }
    }
}

/* Turn dy into the gradient of x, plus `residual`. `dmodulation` gains that of each row. */
COMPILED void NAMED(normalise_backward)(
    const float *x, const float *modulation, float *dy, const float *residual, float *dmodulation,
    Shape shape
) {
    int channels = shape.inputs;
    #pragma omp parallel for num_threads(shape.threads)
    for (long row = 0; row < (long)shape.count * shape.height; row++) {
        const float *scale = modulation + row / shape.height * 2 * channels;
        const float *shift = scale + channels;
        float *dscale = dmodulation + row * 2 * channels, *dshift = dscale + channels;
        for (long pixel = row * shape.width; pixel < (row + 1) * shape.width; pixel++) {
            float unit[MAX_CHANNELS], *d = dy + pixel * channels;
            float gain = NAMED(standardise)(x + pixel * channels, unit, channels);
            EACH_CHANNEL() {
                float slope = d[c] * NAMED(silu_slope)(unit[c] * (1 + scale[c]) + shift[c]);
                dscale[c] += slope * unit[c];
                dshift[c] += slope;
                d[c] = slope * (1 + scale[c]);
            }
            float mean = NAMED(dot)(d, ONES, channels) / channels;
            float along = NAMED(dot)(d, unit, channels) / channels;
            const float *through = residual + pixel * channels;
            EACH_CHANNEL() d[c] = through[c] + gain * (d[c] - mean - along * unit[c]);
        }
    }
}
