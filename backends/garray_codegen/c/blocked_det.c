// The determinants of matrices that have been eliminated. A work item takes one.

//: run
const i64 matrix = (i64)group * GROUP + item;
if (matrix < a.batch) {
  GLOBAL const T* x = (GLOBAL const T*)buffer2 + matrix * a.n * a.n;
  GLOBAL const int* pivots = (GLOBAL const int*)buffer3 + matrix * a.n;
  Product product;
  begin_product(&product);
  for (i64 k = 0; k < a.n; k++) include_pivot(&product, x[k * (a.n + 1)], pivots[k] != k);
  write_product(&product, buffer0, buffer1, matrix, (int)a.logarithms);
}
