// A scan in which a work item walks alone down one chunk of a band of neighbouring columns.
// Floats are added in short runs, whose totals are added with compensation, so error does not grow with length.
#define RUN 32

//: run
const i64 first_task = ((i64)group * GROUP + item) * a.stretch;
for (i64 task = first_task; task < first_task + a.stretch && task < a.tasks; task++) {
  const i64 piece = task / a.bands, column = (task - piece * a.bands) * COLUMNS;
  const i64 line = piece / a.chunks, start = (piece - line * a.chunks) * a.chunk;
  const i64 count = a.n - start < a.chunk ? a.n - start : a.chunk, at = (line * a.n + start) * a.inner + column;
  const int width = COLUMNS == 1 || a.inner - column > COLUMNS ? COLUMNS : (int)(a.inner - column);
  GLOBAL T* out = (GLOBAL T*)buffer0 + a.to;
  GLOBAL const T* x = (GLOBAL const T*)buffer1 + a.from + at;
  GLOBAL const T* seeds = (GLOBAL const T*)buffer2;

  T total[COLUMNS];
  for (int c = 0; c < width; c++) {
    total[c] = start && !a.totals_only ? seeds[(piece - 1) * a.inner + column + c] : IDENTITY;
  }
#if COMPENSATED
  T partial[COLUMNS], carry[COLUMNS];
  for (int c = 0; c < width; c++) carry[c] = ZERO;
  for (i64 first = 0; first < count; first += RUN) {
    const i64 end = count - first < RUN ? count : first + RUN;
    for (int c = 0; c < width; c++) partial[c] = IDENTITY;
    for (i64 k = first; k < end; k++) {
      for (int c = 0; c < width; c++) {
        partial[c] = COMBINE(partial[c], x[k * a.inner + c]);
        if (!a.totals_only) out[at + k * a.inner + c] = COMBINE(total[c], partial[c]);
      }
    }
    for (int c = 0; c < width; c++) add_compensated_T(&total[c], &carry[c], partial[c]);
  }
#else
  for (i64 k = 0; k < count; k++) {
    for (int c = 0; c < width; c++) {
      const T value = x[k * a.inner + c];
      total[c] = start + k ? COMBINE(total[c], value) : value;
      if (!a.totals_only) out[at + k * a.inner + c] = total[c];
    }
  }
#endif
  if (a.totals_only) {
    for (int c = 0; c < width; c++) out[piece * a.inner + column + c] = total[c];
  }
}
