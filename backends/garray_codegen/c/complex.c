// Scalar operations on complex numbers. _library.py explains the notation.

//: make c
INLINE T make_T(R re, R im) {
  T z;
  z.re = re;
  z.im = im;
  return z;
}

//: add c
INLINE T add_T(T a, T b) { return make_T(a.re + b.re, a.im + b.im); }

//: add_compensated c
INLINE void add_compensated_T(T* total, T* carry, T term) {
  add_compensated_R(&total->re, &carry->re, term.re);
  add_compensated_R(&total->im, &carry->im, term.im);
}
