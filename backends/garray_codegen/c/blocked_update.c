// Subtract a product from the rows `a.top` to `a.bottom` of the columns from `a.first` on. Its right factor is a
// block's rows of those columns. Its left is the block's columns of those rows; or, if HERMITIAN, the right's adjoint,
// and then only the upper triangle changes. A group of SIDE x SIDE items takes a tile, and each item 4 x 4 of it.
#define TILE (4 * SIDE)
#define EACH_OWN UNROLL for (int q = 0; q < 4; q++) UNROLL for (int p = 0; p < 4; p++)
#define OWN(p, q) own[(q) * SIDE * n + (p) * SIDE]
#define CHANGES(i, j) ((i) < rows && (j) < columns && (!HERMITIAN || top < edge || (i) <= (j)))

//: run
LOCAL T left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
const u32 band = (u32)group / (u32)a.tiles_down, matrix = band / (u32)a.tiles_across;
const i64 top = a.top + (i64)((u32)group % (u32)a.tiles_down) * TILE;
const i64 n = a.n, edge = a.first + (i64)(band % (u32)a.tiles_across) * TILE;
const int rows = HERMITIAN && top > edge ? 0 : (int)min(a.bottom - top, (i64)TILE);
const int columns = (int)min(a.columns - edge, (i64)TILE), width = rows ? (int)a.width : 0;
const int down = item % SIDE, across = item / SIDE;
GLOBAL T* x = (GLOBAL T*)buffer0 + matrix * a.share;
GLOBAL T* own = x + (edge + across) * n + top + down;

// Terms are subtracted one by one and in order, as the substitution does, so that equal rows cancel exactly.
T values[4][4];
EACH_OWN values[q][p] = CHANGES(down + p * SIDE, across + q * SIDE) ? OWN(p, q) : ZERO;
for (int first = 0; first < width; first += DEPTH) {
  const i64 inner = a.corner + first;
  UNROLL_A_LITTLE for (u32 place = item; place < DEPTH * TILE; place += GROUP) {
    const int k = place % DEPTH, j = place / DEPTH;
    const int deep = HERMITIAN ? k : place / TILE, i = HERMITIAN ? j : place % TILE;
    const i64 at = HERMITIAN ? (top + i) * n + inner + deep : (inner + deep) * n + top + i;
    const T value = first + deep < width && i < rows ? x[at] : ZERO;
    right[k][j] = first + k < width && j < columns ? x[(edge + j) * n + inner + k] : ZERO;
    left[deep][i] = HERMITIAN ? CONJUGATE(value) : value;
  }
  BARRIER();
  UNROLL_A_LITTLE for (int k = 0; k < DEPTH; k++) {
    EACH_OWN values[q][p] = less_product(values[q][p], left[k][down + p * SIDE], right[k][across + q * SIDE]);
  }
  BARRIER();
}
EACH_OWN if (CHANGES(down + p * SIDE, across + q * SIDE)) OWN(p, q) = values[q][p];
