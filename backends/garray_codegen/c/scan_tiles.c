// A scan of contiguous lines in which a group takes one tile: a chunk of a long line, or several short lines.
// The tile passes through local memory, so that global memory is walked by neighbours and folded in stretches.
#define TILE (GROUP * PER_ITEM)

//: run
LOCAL T tile[TILE];
LOCAL T totals[2][GROUP];
const i64 band = (u32)group / (u32)a.chunks, start = ((i64)group - band * a.chunks) * TILE, line = band * a.lines;
const i64 left = (a.outer - line < a.lines ? a.outer - line : a.lines) * a.n - start, at = line * a.n + start;
const int count = left < TILE ? (int)left : TILE, period = a.n < TILE ? (int)a.n : TILE, first = item * PER_ITEM;
GLOBAL T* out = (GLOBAL T*)buffer0 + a.to;
GLOBAL const T* x = (GLOBAL const T*)buffer1 + a.from + at;

T values[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) values[k] = k * GROUP + item < count ? x[k * GROUP + item] : IDENTITY;
UNROLL for (int k = 0; k < PER_ITEM; k++) tile[k * GROUP + item] = values[k];
BARRIER();

const int first_place = first % period;
int place = first_place;
T total = IDENTITY;
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const T value = tile[first + k];
  values[k] = total = k && place ? COMBINE(total, value) : value;
  place = place + 1 == period ? 0 : place + 1;
}

// How many items back the line of this item's last element begins.
const int reach = item - (first + PER_ITEM - 1) / period * period / PER_ITEM;
int side = 0;
totals[0][item] = total;
BARRIER();
UNROLL for (int step = 1; step < GROUP; step *= 2) {
  if (step <= reach) {
    const T earlier = totals[side][item - step];
    total = COMBINE(earlier, total);
  }
  side ^= 1;
  totals[side][item] = total;
  BARRIER();
}

const int seeded = start && !a.totals_only;
T before = first_place ? totals[side][item - 1] : IDENTITY;
if (seeded) {
  const T seed = ((GLOBAL const T*)buffer2)[group - 1];
  before = first_place ? COMBINE(seed, before) : seed;
}
const int continuing = first_place || seeded ? period - first_place : 0;
if (!a.totals_only) {
  UNROLL for (int k = 0; k < PER_ITEM; k++) tile[first + k] = k < continuing ? COMBINE(before, values[k]) : values[k];
}
BARRIER();
if (!a.totals_only) {
  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    if (k * GROUP + item < count) out[at + k * GROUP + item] = tile[k * GROUP + item];
  }
} else if (item == GROUP - 1) {
  out[group] = total;
}
