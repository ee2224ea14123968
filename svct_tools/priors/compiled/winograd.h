/* The 3 x 3 convolution, for vectors of LANES floats.

   It is Winograd's F(4 x 4, 3 x 3) (Lavin and Gray 2016). Each 6 x 6 patch d gives the 4 x 4 tile

       A' [(G g G') * (B' d B)] A

   with 36 products in place of 144. Summed over channels, those are 36 matrix products. */

typedef float NAMED(Vector) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define Vector NAMED(Vector)
#define AT(pointer) (*(Vector *)(pointer))

/* The one-dimensional transforms. Each works in place on every `step`th vector of v. */
#define V(i) v[(i) * step]

INLINED void NAMED(patch_to_points)(Vector *v, int step) { /* B', 6 -> 6 */
    Vector near_even = V(4) - 2 * V(2), near_odd = NEAR * (V(3) - 2 * V(1));
    Vector far_even = V(4) - 0.5f * V(2), far_odd = FAR * (V(3) - 0.5f * V(1));
    V(0) += V(4) - 2.5f * V(2);
    V(5) += V(1) - 2.5f * V(3);
    V(1) = near_even + near_odd, V(2) = near_even - near_odd;
    V(3) = far_even + far_odd, V(4) = far_even - far_odd;
}

INLINED void NAMED(kernel_to_points)(Vector *v, int step) { /* G, 3 -> 6 */
    Vector near_even = -2 / 3.f * (V(0) + 0.5f * V(2)), near_odd = -2 / 3.f * NEAR * V(1);
    Vector far_even = 1 / 6.f * (V(0) + 2 * V(2)), far_odd = FAR / 6 * V(1);
    V(5) = V(2);
    V(1) = near_even + near_odd, V(2) = near_even - near_odd;
    V(3) = far_even + far_odd, V(4) = far_even - far_odd;
}

INLINED void NAMED(points_to_kernel)(Vector *v, int step) { /* G', 6 -> 3 */
    Vector near_sum = -2 / 3.f * (V(1) + V(2)), far_sum = 1 / 6.f * (V(3) + V(4));
    V(0) += near_sum + far_sum;
    V(1) = -2 / 3.f * NEAR * (V(1) - V(2)) + FAR / 6 * (V(3) - V(4));
    V(2) = 0.5f * near_sum + 2 * far_sum + V(5);
}

INLINED void NAMED(points_to_tile)(Vector *v, int step) { /* A', 6 -> 4 */
    Vector near_sum = V(1) + V(2), near_odd = NEAR * (V(1) - V(2));
    Vector far_sum = V(3) + V(4), far_odd = FAR * (V(3) - V(4));
    V(0) += near_sum + far_sum;
    V(1) = near_odd + far_odd;
    V(2) = 0.5f * near_sum + 2 * far_sum;
    V(3) = 0.5f * near_odd + 2 * far_odd + V(5);
}

INLINED void NAMED(tile_to_points)(Vector *v, int step) { /* A, 4 -> 6 */
    Vector near_even = V(0) + 0.5f * V(2), near_odd = NEAR * (V(1) + 0.5f * V(3));
    Vector far_even = V(0) + 2 * V(2), far_odd = FAR * (V(1) + 2 * V(3));
    V(5) = V(3);
    V(1) = near_even + near_odd, V(2) = near_even - near_odd;
    V(3) = far_even + far_odd, V(4) = far_even - far_odd;
}

/* Apply a transform to the columns and then the rows of the 6 x 6 vectors v. */
#define IN_2D(transform, v, from, to) \
    EACH(k, from) NAMED(transform)(v + k, 6); \
    EACH(k, to) NAMED(transform)(v + 6 * k, 1)

/* Transform the patches (side 6) or the tiles (side 4) of one group into 36 planes of points. */
INLINED void NAMED(gather)(
    const float *images, float *points, Shape shape, int channels, long first, int count, int side
) {
    int margin = (side - 4) / 2;
    for (int t = 0; t < count; t++) {
        Tile tile = tile_at(shape, first + t);
        const float *pixels[36];
        EACH(i, side) EACH(j, side) {
            long pixel = pixel_at(shape, tile, i - margin, j - margin);
            pixels[6 * i + j] = pixel < 0 ? ZEROS : images + pixel * channels;
        }
        for (int c = 0; c < channels; c += LANES) {
            Vector v[36];
            EACH(i, side) EACH(j, side) v[6 * i + j] = AT(pixels[6 * i + j] + c);
            if (side == 6) { IN_2D(patch_to_points, v, 6, 6); }
            else { IN_2D(tile_to_points, v, 4, 6); }
            EACH(p, 36) AT(points + p * plane(channels) + t * channels + c) = v[p];
        }
    }
}

/* Transform the planes of one group back into its tiles, and finish each while it is near. */
INLINED void NAMED(scatter)(
    const float *points, float *images, Finish finish, Shape shape, long first, int count
) {
    int channels = shape.outputs;
    for (int t = 0; t < count; t++) {
        Tile tile = tile_at(shape, first + t);
        for (int c = 0; c < channels; c += LANES) {
            Vector v[36];
            EACH(p, 36) v[p] = AT(points + p * plane(channels) + t * channels + c);
            IN_2D(points_to_tile, v, 6, 4);
            EACH(i, 4) EACH(j, 4) {
                long pixel = pixel_at(shape, tile, i, j);
                if (pixel >= 0) AT(images + pixel * channels + c) = v[6 * i + j];
            }
        }
        for (int k = 0; k < 16; k++) {
            long pixel = pixel_at(shape, tile, k / 4, k % 4);
            if (pixel >= 0) NAMED(finish_pixel)(images, finish, pixel * channels, channels);
        }
    }
}

/* ROWS rows of a product, `width` vectors wide. The sums stay in registers. */
INLINED void NAMED(multiply_block)(Product m, int row, int column, int width) {
    Vector sums[ROWS][WIDEST];
    float *out = m.out + row * m.columns + column;
    EACH(i, ROWS) EACH(j, width)
        sums[i][j] = m.add ? AT(out + i * m.columns + j * LANES) : (Vector){0};
    for (int k = 0; k < m.depth; k++) {
        const float *left = m.left + row * m.row_step + k * m.depth_step;
        const float *right = m.right + k * m.columns + column;
        EACH(i, ROWS) EACH(j, width) sums[i][j] += left[i * m.row_step] * AT(right + j * LANES);
    }
    EACH(i, ROWS) EACH(j, width) AT(out + i * m.columns + j * LANES) = sums[i][j];
}

COMPILED void NAMED(multiply)(Product m) {
    for (int column = 0; column < m.columns; column += WIDEST * LANES) {
        int width = (m.columns - column) / LANES;
        for (int row = 0; row < m.rows; row += ROWS) {
            if (width >= WIDEST) NAMED(multiply_block)(m, row, column, WIDEST);
            else if (width == 3) NAMED(multiply_block)(m, row, column, 3);
            else if (width == 2) NAMED(multiply_block)(m, row, column, 2);
            else NAMED(multiply_block)(m, row, column, 1);
        }
    }
}

COMPILED void NAMED(convolve)(
    const float *x, const float *kernel, float *y, float *scratch, Finish finish, Shape shape
) {
    long size = (long)shape.inputs * shape.outputs, tiles = tile_count(shape);
    float *kernel_points = scratch;
    #pragma omp parallel num_threads(shape.threads)
    {
        float *inputs = scratch + 36 * kernel_plane(shape) + omp_get_thread_num() * planes(shape);
        float *outputs = inputs + 36 * plane(shape.inputs);
        /* The products take whole blocks of rows, and stale numbers there could be slow ones. */
        memset(inputs, 0, 36 * plane(shape.inputs) * sizeof(float));
        #pragma omp for
        for (long c = 0; c < size; c += LANES) {
            Vector v[36];
            EACH(i, 3) EACH(j, 3) v[6 * i + j] = AT(kernel + (3 * i + j) * size + c);
            IN_2D(kernel_to_points, v, 3, 6);
            EACH(p, 36) AT(kernel_points + p * kernel_plane(shape) + c) = v[p];
        }
        #pragma omp for schedule(dynamic)
        for (long first = 0; first < tiles; first += GROUP) {
            int count = tiles - first < GROUP ? tiles - first : GROUP;
            NAMED(gather)(x, inputs, shape, shape.inputs, first, count, 6);
            for (int p = 0; p < 36; p++)
                NAMED(multiply)((Product){
                    .left = inputs + p * plane(shape.inputs),
                    .right = kernel_points + p * kernel_plane(shape),
                    .out = outputs + p * plane(shape.outputs),
                    .rows = count, .depth = shape.inputs, .columns = shape.outputs,
                    .row_step = shape.inputs, .depth_step = 1,
                });
            NAMED(scatter)(outputs, y, finish, shape, first, count);
        }
    }
}

/* Each thread sums its own tiles, and leaves its share of the gradient in `shares`. */
COMPILED void NAMED(kernel_gradient)(
    const float *x, const float *dy, float *shares, float *scratch, Shape shape
) {
    long size = (long)shape.inputs * shape.outputs, tiles = tile_count(shape);
    #pragma omp parallel num_threads(shape.threads)
    {
        int thread = omp_get_thread_num();
        float *sums = scratch + thread * (36 * kernel_plane(shape) + planes(shape));
        float *inputs = sums + 36 * kernel_plane(shape);
        float *outputs = inputs + 36 * plane(shape.inputs);
        memset(sums, 0, 36 * kernel_plane(shape) * sizeof(float));
        #pragma omp for schedule(static) nowait
        for (long first = 0; first < tiles; first += GROUP) {
            int count = tiles - first < GROUP ? tiles - first : GROUP;
            NAMED(gather)(x, inputs, shape, shape.inputs, first, count, 6);
            NAMED(gather)(dy, outputs, shape, shape.outputs, first, count, 4);
            for (int p = 0; p < 36; p++)
                NAMED(multiply)((Product){
                    .left = inputs + p * plane(shape.inputs),
                    .right = outputs + p * plane(shape.outputs),
                    .out = sums + p * kernel_plane(shape), .add = 1,
                    .rows = shape.inputs, .depth = count, .columns = shape.outputs,
                    .row_step = 1, .depth_step = shape.inputs,
                });
        }
        for (long c = 0; c < size; c += LANES) {
            Vector v[36];
            EACH(p, 36) v[p] = AT(sums + p * kernel_plane(shape) + c);
            IN_2D(points_to_kernel, v, 6, 3);
            EACH(i, 3) EACH(j, 3) AT(shares + (9 * thread + 3 * i + j) * size + c) = v[6 * i + j];
        }
    }
}

#undef Vector
