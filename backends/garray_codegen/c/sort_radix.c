// One pass of a stable radix sort, least significant digit first. A group takes one tile of a row. It is launched
// twice: to count each digit in each tile, and, once a scan has turned those counts into ends, to move the elements.
#define TILE (GROUP * PER_ITEM)
#define DIGIT(bits) ((int)(key_of(bits) >> a.shift) & (RADIX - 1))

//: run
LOCAL U tile[TILE];
LOCAL u16 order[TILE], counts[RADIX * GROUP], totals[2][GROUP];
LOCAL i64 moves[RADIX];
const i64 row = (u32)group / (u32)a.tiles, number = (i64)group - row * a.tiles, start = number * TILE;
const int count = (int)min(a.n - start, (i64)TILE), first = item * PER_ITEM;
GLOBAL const U* x = (GLOBAL const U*)buffer2 + a.from + row * a.n + start;
GLOBAL i64* ends = (GLOBAL i64*)buffer4 + row * RADIX * a.tiles + number;

UNROLL for (int k = 0; k < PER_ITEM; k++) {
  if (k * GROUP + item < count) tile[k * GROUP + item] = x[k * GROUP + item];
}
UNROLL for (int digit = 0; digit < RADIX; digit++) counts[digit * GROUP + item] = 0;
BARRIER();

// Each item has a counter of its own for each digit, so ranks need no atomics and keep the order of equals.
int counters[PER_ITEM], ranks[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  if (first + k < count) {
    counters[k] = DIGIT(tile[first + k]) * GROUP + item;
    ranks[k] = counts[counters[k]]++;
  }
}
BARRIER();

// Replace each counter by the sum of those before it.
int own[RADIX], total = 0, side = 0;
UNROLL for (int k = 0; k < RADIX; k++) total += own[k] = counts[item * RADIX + k];
totals[0][item] = total;
BARRIER();
UNROLL for (int step = 1; step < GROUP; step *= 2) {
  if (step <= item) total += totals[side][item - step];
  side ^= 1;
  totals[side][item] = total;
  BARRIER();
}
UNROLL for (int k = RADIX - 1; k >= 0; k--) counts[item * RADIX + k] = total -= own[k];
BARRIER();

for (int digit = item; digit < RADIX; digit += GROUP) {
  const int end = digit + 1 < RADIX ? counts[(digit + 1) * GROUP] : count;
  if (a.counting) ends[digit * a.tiles] = end - counts[digit * GROUP];
  else moves[digit] = row * a.n + ends[digit * a.tiles] - end;
}
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  if (!a.counting && first + k < count) order[counts[counters[k]] + ranks[k]] = first + k;
}
BARRIER();

// In the tile's sorted order, neighbouring items write to neighbouring addresses.
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const int sorted = k * GROUP + item;
  if (!a.counting && sorted < count) {
    const int source = order[sorted];
    const i64 target = moves[DIGIT(tile[source])] + sorted;
    ((GLOBAL U*)buffer0)[target] = tile[source];
    if (a.places) {
      const i64 place = a.shift ? ((GLOBAL const i64*)buffer3)[row * a.n + start + source] : start + source;
      ((GLOBAL i64*)buffer1)[target] = place;
    }
  }
}
