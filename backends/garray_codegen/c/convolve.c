// A group makes a tile of a convolution's results, from one slice of the taps. For each block of taps it copies what
// they meet to local memory. A work item makes neighbouring results, which share most of their terms' factors.
// The blocks' sums are added with compensation, so error does not grow with the number of taps.
#define TILE (GROUP * PER_ITEM)
#define BLOCK 48
#define STEP 8

// One result from the taps `low` up to `high`, with no padding. `place` counts from the start of the full convolution.
INLINE T unpadded(GLOBAL const T* x, i64 n, GLOBAL const T* taps, i64 low, i64 high, i64 place) {
  T total = 0.0, carry = 0.0;
  for (i64 k = place - n + 1 > low ? place - n + 1 : low; k < high && k <= place && total == total; k++) {
    add_compensated_T(&total, &carry, taps[k] * x[place - k]);
  }
  return total;
}

//: run
LOCAL T met[TILE + BLOCK];
LOCAL T block[BLOCK];
const i64 slice = group / a.tiles, start = (group - slice * a.tiles) * TILE, first = start + a.left_out;
GLOBAL T* out = (GLOBAL T*)buffer0 + a.to + slice * a.count;
GLOBAL const T* x = (GLOBAL const T*)buffer1 + a.from;
GLOBAL const T* taps = (GLOBAL const T*)buffer2 + a.taps;

// The taps of this slice that meet x somewhere in this tile.
const i64 low = first - a.n + 1 > slice * a.each ? first - a.n + 1 : slice * a.each;
const i64 high = min(min((slice + 1) * a.each, a.m), first + TILE);

T total[PER_ITEM], carry[PER_ITEM];
UNROLL for (int r = 0; r < PER_ITEM; r++) total[r] = carry[r] = 0.0;
for (i64 end = high; end > low; end -= BLOCK) {  // taps go downward, so that x goes upward
  const int length = (int)min(end - low, (i64)BLOCK);
  for (int j = item; j < TILE + BLOCK; j += GROUP) {
    const i64 at = first - (end - 1) + j;
    met[j] = at >= 0 && at < a.n ? x[at] : 0.0;
  }
  for (int j = item; j < BLOCK; j += GROUP) block[j] = j < length ? taps[end - 1 - j] : 0.0;
  BARRIER();
  T partial[PER_ITEM];
  UNROLL for (int r = 0; r < PER_ITEM; r++) partial[r] = 0.0;
  for (int j = 0; j < length; j += STEP) {
    T window[PER_ITEM + STEP - 1];
    UNROLL for (int w = 0; w < PER_ITEM + STEP - 1; w++) window[w] = met[item * PER_ITEM + j + w];
    UNROLL for (int s = 0; s < STEP; s++) {
      const T tap = block[j + s];
      UNROLL for (int r = 0; r < PER_ITEM; r++) partial[r] += window[r + s] * tap;
    }
  }
  UNROLL for (int r = 0; r < PER_ITEM; r++) add_compensated_T(&total[r], &carry[r], partial[r]);
  BARRIER();
}

UNROLL for (int r = 0; r < PER_ITEM; r++) met[item * PER_ITEM + r] = total[r];
BARRIER();
for (int j = item; j < TILE && start + j < a.count; j += GROUP) {
  // A NaN may have come of a zero that pads x or the taps.
  out[start + j] = met[j] == met[j] ? met[j] : unpadded(x, a.n, taps, low, high, first + j);
}
