// Copy matrices, so that each has `lines` lines of `length` neighbouring elements. `a.keep` is 1 to keep only each
// line's elements up to the diagonal, -1 for those from it on, and 0 for all. With `a.identity` nothing is read.

//: run
const i64 place = (i64)group * GROUP + item, line = place / a.length, matrix = line / a.lines;
const i64 i = place - line * a.length, j = line - matrix * a.lines;
if (matrix < a.batch) {
  GLOBAL const GIVEN* x = (GLOBAL const GIVEN*)buffer1 + a.from + matrix * a.from_batch;
  T value = a.identity && i == j ? ONE : ZERO;
  if (!a.identity && (j - i) * a.keep >= 0) value = widened(x[j * a.from_line + i * a.from_step]);
  ((GLOBAL T*)buffer0)[a.to + matrix * a.to_batch + j * a.length + i] = value;
}
