// Join each RADIX transforms of DONE terms into one. A stage of radix 1 only moves terms between memory and the tile.
enum { APART = LENGTH / RADIX, JOINS = LINES * APART, TURNS = (JOINS + GROUP - 1) / GROUP };
enum { ACROSS = FROM_MEMORY ? SPREAD : TO_MEMORY && CONTINUES };
T v[TURNS][RADIX];
EACH_JOIN {
  const int line = LINE_OF_JOIN, j = PLACE_OF_JOIN;
  UNROLL for (int m = 0; m < RADIX; m++) {
    v[turn][m] = FROM_MEMORY ? READ(line, j + m * APART) : unpacked(AT(line, j, m * APART));
    if (FILTERS) v[turn][m] = weighed(v[turn][m], spectrum, j + m * APART);
  }
}
if (!FROM_MEMORY && !TO_MEMORY) BARRIER();
EACH_JOIN {
  const int line = LINE_OF_JOIN, j = PLACE_OF_JOIN, k = (u32)j % DONE, start = (j - k) * RADIX + k;
  if (FROM_MEMORY && CONTINUES) {
    const T leading = root(phase * j, done * LENGTH, angle);
    twiddle(v[turn], RADIX, phase * APART, done * LENGTH, angle);
    UNROLL for (int m = 0; m < RADIX; m++) v[turn][m] = times(v[turn][m], leading);
  }
  if (DONE > 1) twiddle(v[turn], RADIX, k, DONE * RADIX, 1.0 / (DONE * RADIX));
  BUTTERFLY(v[turn]);
  if (!TO_MEMORY) {
    UNROLL for (int m = 0; m < RADIX; m++) AT(line, start, m * DONE) = packed(v[turn][m]);
  } else if (HALVES > 1 && !odd) {
    UNROLL for (int m = 0; m < RADIX; m++) evens[turn * RADIX + m] = v[turn][m];
  } else if (HALVES > 1) {
    const T leading = root(start, 2 * LENGTH, 0.5 / LENGTH);
    UNROLL for (int m = 0; m < RADIX; m++) {
      const T turned = times(v[turn][m], times(leading, root(m * DONE, 2 * LENGTH, 0.5 / LENGTH)));
      WRITE(line, start + m * DONE, add_T(evens[turn * RADIX + m], turned));
      WRITE(line, start + m * DONE + LENGTH, subtract_T(evens[turn * RADIX + m], turned));
    }
  } else if (line < lines) {
    UNROLL for (int m = 0; m < RADIX; m++) WRITE(line, start + m * DONE, v[turn][m]);
  }
}
if (!TO_MEMORY) BARRIER();
