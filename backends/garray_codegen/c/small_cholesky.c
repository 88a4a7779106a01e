// Cholesky's factor. IN_PLACE, it is that of a block on the diagonal of a larger matrix.

//: run
JOIN_TEAM
const int n = (int)a.rows;
GLOBAL T* out = (GLOBAL T*)buffer0 + matrix * a.side * a.side + a.corner * (a.side + 1);
GLOBAL const T* x = IN_PLACE ? out : (GLOBAL const T*)buffer2 + a.from + matrix * n * n;
EACH_ELEMENT(rows, i + 1) AT(i, j) = x[i * a.side + j];
BARRIER();

// The diagonal keeps its squares until the end. A NaN is no failure, as in NumPy.
for (int k = 0; k < n; k++) {
  const R square = active ? REAL_PART(AT(k, k)) : 1.0, diagonal = sqrt(square);
  failing |= square <= 0.0;
  for (int i = k + 1 + member; i < rows; i += team) AT(i, k) = OVER_REAL(AT(i, k), diagonal);
  BARRIER();
  for (int i = k + 1 + down; i < rows; i += tall) {
    const T factor = AT(i, k);
    for (int j = k + 1 + across; j <= i; j += wide) AT(i, j) = less_product(AT(i, j), factor, CONJUGATE(AT(j, k)));
  }
  BARRIER();
}
EACH_ELEMENT(rows, n) out[i * a.side + j] = j > i ? ZERO : j < i ? AT(i, j) : FROM_REAL(sqrt(REAL_PART(AT(i, i))));
REPORT(buffer1, a.corner && ((GLOBAL u8*)buffer1)[group])
