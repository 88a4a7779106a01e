// A radix selection of the keys that belong at some places of a row. Each turn counts the next digit of the keys that
// begin as a wanted one does, and the turn after that picks the digit at which the count passes the wanted rank.
// A group takes a whole row through every turn; or, if SHARED, a part of it through one, and adds its counts to the row's.
#define TURNS (BITS / 8)
#define BAND 16

//: run
LOCAL u32 counts[PIVOTS][256], bands[PIVOTS][256 / BAND], ranks[PIVOTS];
LOCAL U prefixes[PIVOTS];
LOCAL int leaders[PIVOTS];  // the first pivot with the same prefix, whose counts serve for both
const i64 row = (u32)group / (u32)a.parts, part = (i64)group - row * a.parts;
const int pivots = (int)a.pivots;
GLOBAL const U* x = (GLOBAL const U*)buffer1 + a.from + row * a.n;
#define TOTALS(turn) ((GLOBAL u32*)buffer3 + (row * TURNS + (turn)) * PIVOTS * 256)
#define STATE(turn, p) ((GLOBAL u64*)buffer4 + 2 * ((2 * row + (turn) % 2) * PIVOTS + (p)))
#define EACH_PIVOT for (int p = item; p < pivots; p += GROUP)

const int first = (int)a.turn, last = SHARED ? first : TURNS;
EACH_PIVOT {
  prefixes[p] = first > 1 ? (U)STATE(first - 1, p)[0] : 0;
  ranks[p] = (u32)(first > 1 ? STATE(first - 1, p)[1] : ((GLOBAL const u64*)buffer2)[a.places_from + p]);
}
for (int j = item; first && j < pivots * 256; j += GROUP) counts[j / 256][j % 256] = TOTALS(first - 1)[j];
BARRIER();

for (int turn = first; turn <= last; turn++) {
  for (int j = item; turn && j < pivots * (256 / BAND); j += GROUP) {
    const int p = j / (256 / BAND), band = j % (256 / BAND);
    int leader = 0;
    while (prefixes[leader] != prefixes[p]) leader++;
    u32 total = 0;
    UNROLL for (int k = 0; k < BAND; k++) total += counts[leader][band * BAND + (k + band) % BAND];
    bands[p][band] = total;
    if (!band) leaders[p] = leader;
  }
  BARRIER();
  EACH_PIVOT if (turn) {
    u32 rank = ranks[p];
    int band = 0;
    for (; band < 256 / BAND - 1 && rank >= bands[p][band]; band++) rank -= bands[p][band];
    int digit = band * BAND;
    for (; digit < 255 && rank >= counts[leaders[p]][digit]; digit++) rank -= counts[leaders[p]][digit];
    prefixes[p] |= (U)digit << (BITS - 8 * turn);
    ranks[p] = rank;
    if (SHARED && !part) {
      STATE(turn, p)[0] = prefixes[p];
      STATE(turn, p)[1] = rank;
    }
  }
  BARRIER();
  for (int j = item; j < pivots * 256; j += GROUP) counts[j / 256][j % 256] = 0;
  BARRIER();

  u32 follows = 0;
  for (int p = 1; p < pivots; p++) {
    for (int q = 0; q < p; q++) follows |= (u32)(prefixes[q] == prefixes[p]) << p;
  }
  const int shift = BITS - 8 - 8 * turn;
  for (i64 start = part * TILE; turn < TURNS && start < a.n; start += a.parts * TILE) {
    const int count = (int)min(a.n - start, (i64)TILE);
    U keys[PER_ITEM];
    UNROLL for (int k = 0; k < PER_ITEM; k++) keys[k] = (x + start)[min(k * GROUP + item, count - 1)];
    UNROLL for (int k = 0; k < PER_ITEM; k++) keys[k] = key_of(keys[k]) >> shift;
    for (int p = 0; p < pivots; p++) {
      if (follows >> p & 1) continue;
      const U prefix = prefixes[p] >> shift;
      UNROLL for (int k = 0; k < PER_ITEM; k++) {
        const U digit = keys[k] ^ prefix;
        if (digit <= 255 && k * GROUP + item < count) INCREMENT_LOCAL(&counts[p][(int)digit]);
      }
    }
  }
  BARRIER();
}

for (int j = item; SHARED && last < TURNS && j < pivots * 256; j += GROUP) {
  const u32 count = counts[j / 256][j % 256];
  if (count && !add_natively_u32(TOTALS(last) + j, count)) fetch_add_u32(TOTALS(last) + j, count);
}
for (int p = item; last == TURNS && p < PIVOTS; p += GROUP) {
  ((GLOBAL U*)buffer0)[row * PIVOTS + p] = prefixes[min(p, pivots - 1)];
}
