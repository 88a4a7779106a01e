// A group of SIDE x SIDE items makes one tile of the product, each item a BLOCK x BLOCK share of it in registers.
// Layers DEPTH deep of both factors pass through local memory, and the next is fetched while one is multiplied.
// The inner axis may be cut into slices. Each has its own groups, which write a partial product of their own.
#define TILE (SIDE * BLOCK)
#define LOADS (TILE * DEPTH / GROUP)
// An item's rows and columns come in runs of up to four, which one vector load from local memory fetches.
#define RUN (BLOCK < 4 ? BLOCK : 4)
#define SPREAD(owner, k) ((k) / RUN * (SIDE * RUN) + (owner) * RUN + (k) % RUN)
// The element of a layer that an item's k-th load fetches. Neighbouring items read neighbouring addresses.
#define DEEP(by_depth, k) ((by_depth) ? item % DEPTH : ((k) * GROUP + item) / TILE)
#define ACROSS(by_depth, k) ((by_depth) ? ((k) * GROUP + item) / DEPTH : ((k) * GROUP + item) % TILE)
#if COMPLEX
#define ZERO make_T(0.0, 0.0)
#define MULTIPLY_ADD(p, q, sum) \
  make_T(fma(p.re, q.re, fma(-p.im, q.im, sum.re)), fma(p.re, q.im, fma(p.im, q.re, sum.im)))
#else
#define ZERO 0.0
#define MULTIPLY_ADD(p, q, sum) fma(p, q, sum)
#endif

//: run
LOCAL T left[2][DEPTH][TILE + 4] __attribute__((aligned(16)));
LOCAL T right[2][DEPTH][TILE + 4] __attribute__((aligned(16)));
const u32 tile_row = (u32)group / (u32)a.tiles_across, product = tile_row / (u32)a.tiles_down;
const u32 matrix = product / (u32)a.slices;
const i64 start = product % (u32)a.slices * a.slice_depth, span = min(a.slice_depth, a.k - start);
const i64 top = (i64)(tile_row % (u32)a.tiles_down) * TILE, edge = (i64)((u32)group % (u32)a.tiles_across) * TILE;
const int down = item / SIDE, across = item % SIDE;

// Beyond the last row or column, the last is read again; those sums are never stored.
// Each factor has one pointer, and offsets that are 32-bit if they can be: registers decide how many groups run.
GLOBAL const T* lefts = (GLOBAL const T*)buffer1 + a.left_offset + matrix * a.left_batch;
GLOBAL const T* rights = (GLOBAL const T*)buffer2 + a.right_offset + matrix * a.right_batch;
lefts += top * a.left_across + start * a.left_deep;
rights += edge * a.right_across + start * a.right_deep;
OFFSET left_at[LOADS], right_at[LOADS];
UNROLL for (int k = 0; k < LOADS; k++) {
  left_at[k] = min((i64)ACROSS(LEFT_BY_DEPTH, k), a.m - 1 - top) * a.left_across
    + DEEP(LEFT_BY_DEPTH, k) * a.left_deep;
  right_at[k] = min((i64)ACROSS(RIGHT_BY_DEPTH, k), a.n - 1 - edge) * a.right_across
    + DEEP(RIGHT_BY_DEPTH, k) * a.right_deep;
}
T sums[BLOCK][BLOCK], next_left[LOADS], next_right[LOADS];
UNROLL for (int k = 0; k < BLOCK * BLOCK; k++) sums[k / BLOCK][k % BLOCK] = ZERO;

#define FETCH(remaining) \
  UNROLL for (int k = 0; k < LOADS; k++) { \
    const int depth = (int)min((i64)(remaining), (i64)DEPTH); \
    next_left[k] = DEEP(LEFT_BY_DEPTH, k) < depth ? lefts[left_at[k]] : ZERO; \
    next_right[k] = DEEP(RIGHT_BY_DEPTH, k) < depth ? rights[right_at[k]] : ZERO; \
  } \
  lefts += DEPTH * a.left_deep; \
  rights += DEPTH * a.right_deep;

FETCH(span)
int side = 0;
for (i64 remaining = span; remaining > 0; remaining -= DEPTH, side ^= 1) {
  UNROLL for (int k = 0; k < LOADS; k++) {
    left[side][DEEP(LEFT_BY_DEPTH, k)][ACROSS(LEFT_BY_DEPTH, k)] = next_left[k];
    right[side][DEEP(RIGHT_BY_DEPTH, k)][ACROSS(RIGHT_BY_DEPTH, k)] = next_right[k];
  }
  BARRIER();
  FETCH(remaining - DEPTH)
  UNROLL for (int d = 0; d < DEPTH; d++) {
    T p[BLOCK], q[BLOCK];
    UNROLL for (int k = 0; k < BLOCK; k++) {
      p[k] = left[side][d][SPREAD(down, k)];
      q[k] = right[side][d][SPREAD(across, k)];
    }
    UNROLL for (int i = 0; i < BLOCK; i++) {
      UNROLL for (int j = 0; j < BLOCK; j++) sums[i][j] = MULTIPLY_ADD(p[i], q[j], sums[i][j]);
    }
  }
}

GLOBAL T* out = (GLOBAL T*)buffer0 + a.out_offset + product * a.m * a.n;
UNROLL for (int i = 0; i < BLOCK; i++) {
  UNROLL for (int j = 0; j < BLOCK; j++) {
    const i64 row = top + SPREAD(down, i), column = edge + SPREAD(across, j);
    if (row < a.m && column < a.n) out[row * a.n + column] = sums[i][j];
  }
}
