// Householder's QR. The tile holds [A Q tau], and A gives way to the triangle, with the reflectors below it.

// Apply reflector k to the columns from `first` to `end`.
#define REFLECT(k, tau, first, end) \
  for (int j = (first) + member; active && j < (end); j += team) { \
    T sum = AT(k, j); \
    for (int i = k + 1; i < m; i++) sum = PLUS(sum, TIMES(CONJUGATE(AT(i, k)), AT(i, j))); \
    sum = TIMES(tau, sum); \
    AT(k, j) = MINUS(AT(k, j), sum); \
    for (int i = k + 1; i < m; i++) AT(i, j) = less_product(AT(i, j), AT(i, k), sum); \
  }

//: run
JOIN_TEAM
const int m = (int)a.rows, n = (int)a.columns, steps = min(m, n), q_columns = (int)a.q_columns, taus = n + q_columns;
EACH_ELEMENT(rows, n) AT(i, j) = ((GLOBAL const T*)buffer3)[a.from + (matrix * m + i) * n + j];
EACH_ELEMENT(rows, q_columns) AT(i, n + j) = i == j ? ONE : ZERO;
BARRIER();

for (int k = 0; k < steps; k++) {
  if (active && member == 0) {
    R largest = 0.0, squares = 0.0;
    for (int i = k + 1; i < m; i++) largest = fmax(largest, size_of(AT(i, k)));
    for (int i = k + 1; i < m; i++) squares += SQUARED(OVER_REAL(AT(i, k), largest));
    Reflector h;
    find_reflector(&h, AT(k, k), largest, squares);
    for (int i = k + 1; i < m; i++) AT(i, k) = OVER(AT(i, k), h.divisor);
    AT(k, k) = h.beta;
    AT(k, taus) = h.tau;
  }
  BARRIER();
  REFLECT(k, CONJUGATE(AT(k, taus)), k + 1, n)
  BARRIER();
}
for (int k = steps - 1; k >= 0; k--) {
  REFLECT(k, AT(k, taus), n + k, taus)
  BARRIER();
}
EACH_ELEMENT(rows, q_columns) ((GLOBAL T*)buffer2)[(matrix * m + i) * q_columns + j] = AT(i, n + j);
GLOBAL T* triangle = (GLOBAL T*)buffer0 + matrix * a.r_rows * n;
EACH_ELEMENT(min(rows, (int)a.r_rows), n) triangle[i * n + j] = j < i ? ZERO : AT(i, j);
REPORT(buffer1, 0)
