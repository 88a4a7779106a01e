// One pass of a stable radix sort, least significant digit first. A group sorts its tile by the digit, four bits at a
// time, and then moves each run of equal digits to where the scanned counts say that it ends.

// Each item has 16 counters of its own, so ranks need no atomics and keep the order of equals. They are two to a word.
#define WORDS 8
#define PADDED(place) ((place) + (GROUP < 32 ? 0 : (place) >> 5))
#define OWN(word) counters[(word) * PADDED(GROUP) + PADDED(item)]
#define IN_ORDER(word) counters[PADDED(item * WORDS) + (word)]
// What fills a short tile has the highest key, and so stays behind the rest.
#define FILLER (FLOATING || SIGNED ? (U)((U)-1 >> 1) : (U)-1)

//: run
LOCAL U tile[TILE];
LOCAL u16 order[PLACES ? TILE : 1];
LOCAL u32 counters[WORDS * PADDED(GROUP)], totals[2][GROUP];
LOCAL i64 moves[DIGITS];
const i64 row = (u32)group / (u32)a.tiles, number = (i64)group - row * a.tiles, start = number * TILE;
const int count = (int)min(a.n - start, (i64)TILE), first = item * PER_ITEM;
GLOBAL const U* x = (GLOBAL const U*)buffer2 + a.from + row * a.n + start;
READ_PIVOTS(buffer3);

U elements[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) elements[k] = k * GROUP + item < count ? x[k * GROUP + item] : FILLER;
for (int digit = item; digit < DIGITS; digit += GROUP) {
  moves[digit] = row * a.n + ((GLOBAL const COUNT*)buffer4)[(row * DIGITS + digit) * a.tiles + number];
}
UNROLL for (int k = 0; k < PER_ITEM; k++) tile[k * GROUP + item] = elements[k];
BARRIER();

for (int low = 0; 1 << low < DIGITS; low += 4) {
  u32 ranks[PER_ITEM], sources[PER_ITEM];  // a rank has its four bits above it
  UNROLL for (int word = 0; word < WORDS; word++) OWN(word) = 0;
  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    elements[k] = tile[first + k];
    if (PLACES) sources[k] = low ? order[first + k] : first + k;
  }
  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    const u32 bits = DIGIT(elements[k]) >> low & 15, word = OWN(bits % WORDS), up = bits / WORDS * 16;
    OWN(bits % WORDS) = word + (1u << up);
    ranks[k] = (word >> up & 0xFFFF) | bits << 16;
  }
  BARRIER();

  // Replace each counter by the sum of those before it. All the low halves of words come before the high ones.
  u32 total = 0;
  int side = 0;
  UNROLL for (int word = 0; word < WORDS; word++) total += IN_ORDER(word);
  totals[0][item] = total;
  BARRIER();
  UNROLL for (int reach = 1; reach < GROUP; reach *= 4) {
    UNROLL for (int k = 1; k < 4; k++) total += k * reach <= item ? totals[side][item - k * reach] : 0;
    side ^= 1;
    totals[side][item] = total;
    BARRIER();
  }
  total += totals[side][GROUP - 1] << 16;
  UNROLL for (int word = WORDS - 1; word >= 0; word--) IN_ORDER(word) = total -= IN_ORDER(word);
  BARRIER();

  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    const u32 bits = ranks[k] >> 16;
    const u32 sorted = ((OWN(bits % WORDS) >> bits / WORDS * 16) + ranks[k]) & 0xFFFF;
    tile[sorted] = elements[k];
    if (PLACES) order[sorted] = (u16)sources[k];
  }
  BARRIER();
}

// In the tile's sorted order, neighbouring items write to neighbouring addresses.
int digits[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const int sorted = k * GROUP + item;
  elements[k] = tile[sorted];
  digits[k] = DIGIT(elements[k]);
  const int next = DIGIT(tile[min(sorted + 1, TILE - 1)]);
  if (sorted + 1 == count || (sorted < count && next != digits[k])) moves[digits[k]] -= sorted + 1;
}
BARRIER();
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const int sorted = k * GROUP + item;
  if (sorted < count) {
    const i64 target = moves[digits[k]] + sorted;
    if (a.keeps_elements) ((GLOBAL U*)buffer0)[target] = elements[k];
    if (PLACES) {
      const i64 source = start + order[sorted];
      ((GLOBAL i64*)buffer1)[target] = a.shift ? ((GLOBAL const i64*)buffer3)[row * a.n + source] : source;
    }
  }
}
