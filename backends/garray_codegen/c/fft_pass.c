// One pass of Stockham's transform. A group takes LINES lines of LENGTH terms, and transforms them in local memory.
// A line is a whole row; or, if SPREAD, the terms of a longer row that lie `a.spread` apart, after earlier passes have
// made transforms of `a.done` terms. An inverse transform is the forward one between two conjugations.
// With two HALVES, a row's even terms are transformed and kept in registers, and then joined to its odd ones.

// Term `k + offset` of a line in the tile. The offset is a constant, and if LENGTH is a power of two it shares no bit
// with k. Permuting each run of 16 then keeps terms that are a power of two apart in different banks.
#if LENGTH & (LENGTH - 1)
#define PITCH (LENGTH | SPREAD)
#define AT(line, k, offset) tile[(line) * PITCH + (k) + (offset)]
#else
#define PITCH LENGTH
#define PERMUTED(place) ((place) ^ (((place) >> 4 ^ (place) >> 8) & 15))
#define AT(line, k, offset) tile[PERMUTED((line) * LENGTH + (k)) ^ PERMUTED(offset)]
#endif

// For `fft_stage.c`. Neighbouring items take neighbouring places in a line; or, ACROSS, neighbouring lines.
#define JOIN ((u32)(turn * GROUP + item))
#define EACH_JOIN UNROLL for (int turn = 0; turn < TURNS; turn++) if ((turn + 1) * GROUP <= JOINS || JOIN < JOINS)
#define LINE_OF_JOIN (ACROSS ? own : JOIN / APART)
#define PLACE_OF_JOIN (ACROSS ? JOIN / LINES : JOIN % APART)

// The forms of a row in memory, as READS and WRITES name them.
#define COMPLEX 0
#define REALS 1
#define REAL_PAIRS 2   // each two reals are one term
#define HALF 3         // the first half of a spectrum of odd length
#define TANGLED_HALF 4 // the same of even length, for a transform of real pairs
#if READS == REALS || READS == REAL_PAIRS
typedef R Source;
#else
typedef PAIR Source;
#endif
#if WRITES == REALS
typedef R Target;
#else
typedef PAIR Target;
#endif

// Term k of a row that has n.
INLINE T read_term(GLOBAL const Source* x, idx k, idx n, R share, R sign) {
#if READS == REALS
  return make_T(x[k], 0.0);
#elif READS == REAL_PAIRS
  return make_T(x[2 * k], x[2 * k + 1]);
#elif READS == HALF
  const T z = unpacked(x[min(k, n - k)]);
  return make_T(z.re, k ? (k < n - k ? -z.im : z.im) : 0.0);
#elif READS == TANGLED_HALF
  const T p = unpacked(x[k]), q = unpacked(x[n - k]);
  return untangled(make_T(p.re, k ? -p.im : 0.0), make_T(q.re, k ? -q.im : 0.0), root(k, 2 * n, 0.5 * share));
#else
  const T z = unpacked(x[k]);
  return make_T(z.re, z.im * sign);
#endif
}

// Bluestein's method pads a row and multiplies it by a table, and multiplies each transform's conjugate by another.
INLINE T take(GLOBAL const Source* x, GLOBAL const PAIR* table, idx k, idx n, R share, R sign) {
  if (!PADS) return read_term(x, k, n, share, sign);
  const T product = times(read_term(x, min(k, n - 1), n, share, sign), unpacked(table[min(k, n - 1)]));
  return k < n ? product : make_T(0.0, 0.0);
}

INLINE T weighed(T z, GLOBAL const PAIR* table, idx k) { return times(conjugate(z), unpacked(table[k])); }

INLINE void put(GLOBAL Target* out, GLOBAL const PAIR* table, idx k, idx kept, T z, R sign) {
  if ((WEIGHS || WRITES == HALF) && k >= kept) return;
  if (WEIGHS) z = weighed(z, table, k);
#if WRITES == REALS
  out[k] = z.re;
#else
  out[k] = packed(make_T(z.re, WRITES == HALF && k == 0 ? 0.0 : fma(z.im, sign, 0.0)));
#endif
}

//: run
LOCAL PAIR tile[LINES * PITCH];
GLOBAL const PAIR *before = (GLOBAL const PAIR*)buffer2, *after = (GLOBAL const PAIR*)buffer3;
GLOBAL const PAIR* spectrum = (GLOBAL const PAIR*)buffer4;
const i64 first = (i64)group * LINES;
const int lines = (int)min(a.lines - first, (i64)LINES);  // spare lines repeat the last, and are not written
const idx taken = (idx)a.taken, kept = (idx)a.kept, spread = (idx)a.spread, done = (idx)a.done;
const R share = 1.0 / (R)taken, angle = 1.0 / (R)(done * LENGTH);
const R from_sign = (R)(int)a.from_sign, to_sign = (R)(int)a.to_sign;

// If SPREAD, an item keeps to its own line wherever it meets memory.
const int own = (u32)item % LINES;
const i64 number = first + min(own, lines - 1), row = SPREAD ? number / a.spread : first;
const idx column = (idx)(number - row * a.spread), phase = CONTINUES ? column % done : 0;
GLOBAL const Source* x = (GLOBAL const Source*)buffer1 + a.from + row * a.from_pitch;
GLOBAL Target* out = (GLOBAL Target*)buffer0 + (CONTINUES ? row : first) * a.to_pitch;
#define TERM(k) ((k) * HALVES + odd)
#if SPREAD
#define READ(line, k) take(x, before, column + (k) * spread, taken, share, from_sign)
#else
#define READ(line, k) take(x + min(line, lines - 1) * (int)a.from_pitch, before, TERM(k), taken, share, from_sign)
#endif
#if CONTINUES
#define WRITE(line, k, z) put(out, after, (column - phase) * LENGTH + phase + (k) * done, kept, z, to_sign)
#else
#define WRITE(line, k, z) put(out + (line) * (int)a.to_pitch, after, k, kept, z, to_sign)
#endif

T evens[32];
for (int odd = 0; odd < HALVES; odd++) {
//: stages
  if (HALVES > 1) BARRIER();
}

#if WRITES == TANGLED_HALF
// Terms k and `kept - k` are untangled together. The middle one, which has no partner, goes with the ends.
#define RESULT(k) (WEIGHS ? weighed(unpacked(AT(line, k, 0)), after, k) : unpacked(AT(line, k, 0)))
enum { ACROSS = 0, APART = (LENGTH + 1) / 2, JOINS = LINES * APART, TURNS = (JOINS + GROUP - 1) / GROUP };
EACH_JOIN {
  const int line = LINE_OF_JOIN, k = PLACE_OF_JOIN, mirror = k ? kept - k : 0;
  GLOBAL Target* terms = out + line * (int)a.to_pitch;
  if (line < lines && 2 * k < kept) {
    write_untangled(terms, RESULT(k), RESULT(mirror), k, kept, share);
    if (k == 0 && kept % 2 == 0) terms[kept / 2] = packed(conjugate(RESULT(kept / 2)));
  }
}
#endif
