// Apply `a.count` reflectors, from number `a.start` on, to the columns from `a.first` on. A group takes a column.
// FACTORING, they are the adjoints, and the first column then becomes the next reflector. If not, they go backwards.

// Leave in `shared[0]` the fold of every item's value.
#define FOLD(value, COMBINE) \
  BARRIER(); \
  shared[item] = value; \
  BARRIER(); \
  for (int reach = GROUP / 2; reach > 0; reach /= 2) { \
    if (item < reach) shared[item] = COMBINE(shared[item], shared[item + reach]); \
    BARRIER(); \
  }
#define LARGER(p, q) FROM_REAL(fmax(REAL_PART(p), REAL_PART(q)))
// An item keeps to the same rows throughout, so it reads only what it wrote itself.
#define OWN_ROWS_FROM(first) for (i64 i = (first) + ((item - (first)) & (GROUP - 1)); i < m; i += GROUP)
#define OWNS(row) (((row) & (GROUP - 1)) == item)

//: run
LOCAL T shared[GROUP];
const i64 m = a.rows, matrix = (u32)group / (u32)a.groups, column = a.first + group - matrix * a.groups;
GLOBAL T* x = (GLOBAL T*)buffer0 + (matrix * a.columns + column) * m;
GLOBAL T* taus = (GLOBAL T*)buffer2 + matrix * a.steps;
GLOBAL const T* reflectors = (GLOBAL const T*)buffer1 + matrix * a.share;

for (int turn = 0; turn < a.count; turn++) {
  const i64 k = FACTORING ? a.start + turn : a.start + a.count - 1 - turn;
  GLOBAL const T* v = reflectors + k * m;
  T sum = OWNS(k) ? x[k] : ZERO, carry = ZERO;
  UNROLL_A_LITTLE OWN_ROWS_FROM(k + 1) add_compensated_T(&sum, &carry, TIMES(CONJUGATE(v[i]), x[i]));
  FOLD(sum, PLUS)
  const T tau = taus[k], factor = TIMES(FACTORING ? CONJUGATE(tau) : tau, shared[0]);
  if (OWNS(k)) x[k] = MINUS(x[k], factor);
  UNROLL_A_LITTLE OWN_ROWS_FROM(k + 1) x[i] = less_product(x[i], v[i], factor);
}

#if FACTORING
// The other groups go through the motions on no rows, since some compilers cannot put a barrier in a branch.
const int leads = column == a.first && column < a.steps;
const i64 below = leads ? column + 1 : m;
R largest = 0.0, squares = 0.0, lost = 0.0;
UNROLL_A_LITTLE OWN_ROWS_FROM(below) largest = fmax(largest, size_of(x[i]));
FOLD(FROM_REAL(largest), LARGER)
largest = REAL_PART(shared[0]);
const T head = leads ? x[column] : ZERO;
UNROLL_A_LITTLE OWN_ROWS_FROM(below) add_compensated_R(&squares, &lost, SQUARED(OVER_REAL(x[i], largest)));
FOLD(FROM_REAL(squares), PLUS)
Reflector h;
find_reflector(&h, head, largest, REAL_PART(shared[0]));
UNROLL_A_LITTLE OWN_ROWS_FROM(below) x[i] = OVER(x[i], h.divisor);
if (leads && item == 0) {
  x[column] = h.beta;
  taus[column] = h.tau;
}
if (group == 0 && item == 0) *(GLOBAL u8*)buffer3 = 0;  // it never fails
#endif
