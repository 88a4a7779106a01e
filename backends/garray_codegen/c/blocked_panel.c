// Gaussian elimination with partial pivoting on the `a.width` columns from `a.corner` on. A group takes a matrix.
// It is in Crout's order, which writes only one column and one row in each step.

// An item takes ROWS rows at a time, so that their loads overlap.
#define EACH_ROW UNROLL for (int r = 0; r < ROWS; r++)
#define ROW (base + r * GROUP)

//: run
LOCAL R sizes[GROUP];
LOCAL int places[GROUP];
LOCAL T top[BLOCK], upper[BLOCK][BLOCK];
const i64 n = a.n;
const int width = (int)a.width, height = (int)(n - a.corner);
GLOBAL T* panel = (GLOBAL T*)buffer0 + (i64)group * a.share + a.corner * (n + 1);

int singular = 0;
for (int k = 0; k < width; k++) {
  GLOBAL T* column = panel + k * n;
  R largest = -1.0;
  int best = k;
  for (int base = k + item; base < height; base += ROWS * GROUP) {
    T values[ROWS];
    EACH_ROW values[r] = column[ROW < height ? ROW : base];
    UNROLL_A_LITTLE for (int j = 0; j < k; j++) {
      EACH_ROW values[r] = less_product(values[r], (panel + j * n)[ROW < height ? ROW : base], upper[j][k]);
    }
    EACH_ROW if (ROW < height) {
      const R size = size_of(values[r]);
      column[ROW] = values[r];
      best = size > largest ? ROW : best;
      largest = fmax(largest, size);
    }
  }

  sizes[item] = largest;
  places[item] = best;
  BARRIER();
  for (int reach = GROUP / 2; reach > 0; reach /= 2) {
    if (item < reach) {
      const R size = sizes[item + reach];
      const int place = places[item + reach];
      if (size > largest || (size == largest && place < best)) {
        sizes[item] = largest = size;
        places[item] = best = place;
      }
    }
    BARRIER();
  }
  const int chosen = places[0], vanishes = sizes[0] == 0.0;
  singular |= vanishes;
  if (item == 0) ((GLOBAL int*)buffer2)[group * n + a.corner + k] = (int)a.corner + chosen;
  for (int j = item; j < width; j += GROUP) {
    const T lower = panel[j * n + chosen];
    panel[j * n + chosen] = panel[j * n + k];
    top[j] = lower;
  }
  BARRIER();

  for (int j = item; j < width; j += GROUP) {
    T value = top[j];
    UNROLL_A_LITTLE for (int i = 0; i < (j > k ? k : 0); i++) value = less_product(value, top[i], upper[i][j]);
    panel[j * n + k] = upper[k][j] = value;
  }
  for (int base = k + 1 + item; !vanishes && base < height; base += ROWS * GROUP) {
    T values[ROWS];
    EACH_ROW values[r] = column[ROW < height ? ROW : base];
    EACH_ROW if (ROW < height) column[ROW] = OVER(values[r], top[k]);
  }
  BARRIER();
}
GLOBAL u8* failed = (GLOBAL u8*)buffer1 + group;
if (item == 0) *failed = (a.reports && singular) || (a.corner && *failed);
