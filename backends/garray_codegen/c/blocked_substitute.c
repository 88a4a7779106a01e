// Solve with the triangle in a block on the diagonal, for the block's rows of the columns from `a.first` on.
// A work item takes a column. Every triangle is brought to local memory as a lower one.
#define LOWER 0    // with ones on its diagonal, and after the rows are swapped as the panel's were
#define UPPER 1    // whose rows and columns are taken backwards
#define ADJOINT 2  // of the upper triangle

//: run
LOCAL T triangle[BLOCK][BLOCK];
LOCAL int partners[BLOCK], sources[2 * BLOCK];
const i64 n = a.n, matrix = (u32)group / (u32)a.groups, column = a.first + (group - matrix * a.groups) * GROUP + item;
const int width = (int)a.width, step = a.triangle == UPPER ? -1 : 1;
const i64 origin = a.triangle == UPPER ? a.corner + width - 1 : a.corner;
GLOBAL T* whole = (GLOBAL T*)buffer0 + matrix * a.share;
UNROLL_A_LITTLE for (int place = item; place < BLOCK * BLOCK; place += GROUP) {
  const int i = place % BLOCK, j = place / BLOCK;
  T value = i == j ? ONE : ZERO;
  if (i < width && j <= i - (a.triangle == LOWER)) {
    value = whole[origin * (n + 1) + (a.triangle == ADJOINT ? i * n + j : step * (j * n + i))];
  }
  triangle[j][i] = a.triangle == ADJOINT ? CONJUGATE(value) : value;
}
for (int k = item; k < BLOCK; k += GROUP) {
  const int i = min(k, width - 1);
  partners[k] = a.triangle == LOWER ? ((GLOBAL const int*)buffer1)[matrix * n + origin + i] : (int)origin + step * i;
}
BARRIER();

// Where the block's rows, and then their partners, come from after all the swaps. So no load waits for a store.
for (int place = item; place < 2 * BLOCK; place += GROUP) {
  int source = place < BLOCK ? (int)origin + step * min(place, width - 1) : partners[place - BLOCK];
  UNROLL_A_LITTLE for (int k = a.triangle == LOWER ? width - 1 : -1; k >= 0; k--) {
    const int own = (int)origin + k, partner = partners[k];
    source = source == own ? partner : source == partner ? own : source;
  }
  sources[place] = source;
}
BARRIER();

if (column < a.columns) {
  GLOBAL T* x = whole + column * n;
  T values[BLOCK], displaced[BLOCK];
  UNROLL for (int i = 0; i < BLOCK; i++) values[i] = x[sources[i]];
  if (a.triangle == LOWER) {
    UNROLL for (int i = 0; i < BLOCK; i++) displaced[i] = x[sources[BLOCK + i]];
    UNROLL for (int i = 0; i < BLOCK; i++) x[partners[i]] = displaced[i];
  }
  // The values move up as they are solved, so that each has a fixed register though the loop is not unrolled.
  for (int k = 0; k < width; k++) {
    const T solved = a.triangle == LOWER ? values[0] : OVER(values[0], triangle[k][k]);
    x[origin + step * k] = solved;
    UNROLL for (int i = 1; i < BLOCK; i++) {
      values[i - 1] = less_product(values[i], triangle[k][(k + i) % BLOCK], solved);
    }
  }
}
