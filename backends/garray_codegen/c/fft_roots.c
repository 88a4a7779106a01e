// What the kernels of a Fourier transform share. They work out their roots of unity, so a length needs no tables.
INLINE T times(T p, T q) { return make_T(fma(p.re, q.re, -p.im * q.im), fma(p.re, q.im, p.im * q.re)); }
INLINE T plus_scaled(T sum, T z, R by) { return make_T(fma(z.re, by, sum.re), fma(z.im, by, sum.im)); }
INLINE T conjugate(T z) { return make_T(z.re, -z.im); }
INLINE T unpacked(PAIR p) { return make_T(p.x, p.y); }
INLINE PAIR packed(T z) {
  PAIR p;
  p.x = z.re;
  p.y = z.im;
  return p;
}

// exp(-2 pi i k / n), where `share` is 1 / n. Quarter turns are taken out exactly, and Taylor's series do the rest.
INLINE T root(idx k, idx n, R share) {
  const int quarters = (int)fma((R)k, 4.0 * share, 0.5);
  const R x = (R)(4 * k - quarters * n) * (share * 1.5707963267948966), s = x * x;
#if BITS == 64
  R sine = fma(fma(s, 1.0 / 355687428096000.0, -1.0 / 1307674368000.0), s, 1.0 / 6227020800.0);
  R cosine = fma(fma(s, 1.0 / 20922789888000.0, -1.0 / 87178291200.0), s, 1.0 / 479001600.0);
  sine = fma(fma(sine, s, -1.0 / 39916800.0), s, 1.0 / 362880.0);
  cosine = fma(cosine, s, -1.0 / 3628800.0);
#else
  R sine = 1.0 / 362880.0, cosine = -1.0 / 3628800.0;
#endif
  sine = fma(fma(fma(fma(sine, s, -1.0 / 5040.0), s, 1.0 / 120.0), s, -1.0 / 6.0), s * x, x);
  cosine = fma(fma(fma(fma(fma(cosine, s, 1.0 / 40320.0), s, -1.0 / 720.0), s, 1.0 / 24.0), s, -0.5), s, 1.0);
  const T z = quarters & 1 ? make_T(-sine, -cosine) : make_T(cosine, -sine);
  return quarters & 2 ? negative_T(z) : z;
}

// Multiply v[m] by root(m * k), for up to 16 values. Each of those roots is a product of at most four exact ones.
INLINE void twiddle(PRIVATE T* v, int count, idx k, idx n, R share) {
  T w[16];
  UNROLL for (int m = 1; m < 16; m++) {
    if (m < count) {
      w[m] = m & (m - 1) ? times(w[m & (m - 1)], w[m & -m]) : root(m * k, n, share);
      v[m] = times(v[m], w[m]);
    }
  }
}

// A real row is transformed as half as many complex numbers. From their terms k and `half - k`, and `w`, the root k of
// the whole length, this gives twice the real row's term k. On conjugates, it goes the other way.
INLINE T untangled(T p, T q, T w) {
  const T odd = times(subtract_T(p, conjugate(q)), w);
  return add_T(add_T(p, conjugate(q)), make_T(odd.im, -odd.re));
}

// Write the real row's terms k and n - k, where `share` is 1 / n.
INLINE void write_untangled(GLOBAL PAIR* terms, T p, T q, idx k, idx n, R share) {
  const T w = root(k, 2 * n, 0.5 * share);
  terms[k] = packed(plus_scaled(make_T(0.0, 0.0), untangled(p, q, w), 0.5));
  terms[n - k] = packed(plus_scaled(make_T(0.0, 0.0), untangled(q, p, make_T(-w.re, w.im)), 0.5));
}

