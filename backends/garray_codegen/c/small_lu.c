// Gaussian elimination with partial pivoting on [A B], and then the solutions or the DETERMINANT.

//: run
JOIN_TEAM
LOCAL u16 pivots[GROUP];
const int n = (int)a.rows, sides = (int)a.sides, width = n + sides;
GLOBAL const GIVEN* x = (GLOBAL const GIVEN*)buffer2 + a.from + matrix * n * n;
EACH_ELEMENT(rows, n) AT(i, j) = widened(x[i * n + j]);
#if DETERMINANT
Product product;
begin_product(&product);
#else
GLOBAL const T* b = (GLOBAL const T*)buffer3 + a.sides_from + matrix * n * sides;
EACH_ELEMENT(rows, sides) AT(i, n + j) = b[i * sides + j];
#endif
BARRIER();

for (int k = 0; k < n; k++) {
  if (active && member == 0) {
    int best = k;
    R largest = 0.0;
    UNROLL_A_LITTLE for (int i = k; i < n; i++) {
      const R size = size_of(AT(i, k));
      best = size > largest ? i : best;
      largest = size > largest ? size : largest;
    }
    pivots[slot] = (u16)best;
#if DETERMINANT
    include_pivot(&product, AT(best, k), best != k);
#else
    failing |= largest == 0.0;
#endif
  }
  BARRIER();
  for (int j = k + member; active && j < width; j += team) {
    const T lower = AT(pivots[slot], j);
    AT(pivots[slot], j) = AT(k, j);
    AT(k, j) = lower;
  }
  BARRIER();
  for (int i = k + 1 + down; i < rows; i += tall) {
    const T pivot = AT(k, k), factor = size_of(pivot) == 0.0 ? ZERO : OVER(AT(i, k), pivot);
    UNROLL_A_LITTLE for (int j = k + 1 + across; j < width; j += wide) {
      AT(i, j) = less_product(AT(i, j), factor, AT(k, j));
    }
  }
  BARRIER();
}

#if DETERMINANT
if (active && member == 0) write_product(&product, buffer0, buffer3, matrix, (int)a.logarithms);
#else
for (int k = n - 1; k > 0; k--) {
  for (int j = n + across; active && j < width; j += wide) {
    const T solved = OVER(AT(k, j), AT(k, k));
    for (int i = down; i < k; i += tall) AT(i, j) = less_product(AT(i, j), AT(i, k), solved);
  }
  BARRIER();
}
EACH_ELEMENT(rows, sides) ((GLOBAL T*)buffer0)[(matrix * n + i) * sides + j] = OVER(AT(i, n + j), AT(i, i));
#endif
REPORT(buffer1, 0)
