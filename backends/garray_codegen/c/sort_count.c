// Count each digit in each tile. A row's counts are laid out by digit, so that a scan turns them into ends.

//: run
LOCAL u32 counts[DIGITS];
const i64 row = (u32)group / (u32)a.tiles, number = (i64)group - row * a.tiles, start = number * TILE;
const int count = (int)min(a.n - start, (i64)TILE);
GLOBAL const U* x = (GLOBAL const U*)buffer1 + a.from + row * a.n + start;
READ_PIVOTS(buffer2);

U elements[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) elements[k] = x[min(k * GROUP + item, count - 1)];
for (int digit = item; digit < DIGITS; digit += GROUP) counts[digit] = 0;
BARRIER();
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  if (k * GROUP + item < count) INCREMENT_LOCAL(&counts[DIGIT(elements[k])]);
}
BARRIER();
for (int digit = item; digit < DIGITS; digit += GROUP) {
  ((GLOBAL COUNT*)buffer0)[(row * DIGITS + digit) * a.tiles + number] = counts[digit];
}
