// Householder's reflector 1 - tau v v', with LAPACK's signs. Its adjoint takes a column to `beta` and zeros.
// v begins with a 1, which is not stored, and the rest of it is the rest of the column over `divisor`.
typedef struct { T tau, beta, divisor; } Reflector;

// The rest of the column has the length `largest * sqrt(squares)`.
INLINE void find_reflector(PRIVATE Reflector* h, T head, R largest, R squares) {
  const R rest = largest == 0.0 ? 0.0 : largest * sqrt(squares);
  const R beta = -copysign(hypot_R(ABSOLUTE(head), rest), REAL_PART(head));
  const int needless = largest == 0.0 && IMAGINARY_PART(head) == 0.0;
  h->tau = needless ? ZERO : OVER_REAL(MINUS(FROM_REAL(beta), head), beta);
  h->beta = needless ? head : FROM_REAL(beta);
  h->divisor = needless ? ONE : MINUS(head, FROM_REAL(beta));
}

