// Gaussian elimination with partial pivoting on the `a.width` columns from `a.corner` on. A group takes a matrix.
// It is in Crout's order, which writes only one column and one row in each step. Before each STRIP of columns
// is begun, all of it takes in the earlier strips at once, so that those are read once and not for each column.
#define STRIP 8
#define EACH_OF_STRIP UNROLL for (int s = 0; s < STRIP; s++)

// An item takes ROWS rows at a time, so that their loads overlap.
#define EACH_ROW UNROLL for (int r = 0; r < ROWS; r++)
#define ROW (base + r * GROUP)
#define IN_ROW(j) (ROW < height ? (panel + (j) * n + base)[r * GROUP] : ZERO)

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
  const int strip = k - k % STRIP;
  for (int base = k + item; k && k == strip && base < height; base += ROWS * GROUP) {
    T values[STRIP][ROWS];
    EACH_OF_STRIP EACH_ROW values[s][r] = IN_ROW(min(k + s, width - 1));
    UNROLL_A_LITTLE for (int j = 0; j < k; j++) {
      EACH_ROW {
        const T lower = IN_ROW(j);
        EACH_OF_STRIP values[s][r] = less_product(values[s][r], lower, upper[j][min(k + s, width - 1)]);
      }
    }
    EACH_OF_STRIP EACH_ROW if (k + s < width && ROW < height) (column + s * n)[ROW] = values[s][r];
  }

  R largest = -1.0;
  int best = k;
  for (int base = k + item; base < height; base += ROWS * GROUP) {
    T values[ROWS], lower[STRIP][ROWS];
    EACH_ROW values[r] = IN_ROW(k);
    EACH_OF_STRIP EACH_ROW lower[s][r] = s < STRIP - 1 && strip + s < k ? IN_ROW(strip + s) : ZERO;
    EACH_OF_STRIP if (s < STRIP - 1 && strip + s < k) {
      EACH_ROW values[r] = less_product(values[r], lower[s][r], upper[strip + s][k]);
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
    UNROLL_A_LITTLE for (int i = j < strip + STRIP ? strip : 0; i < (j > k ? k : 0); i++) {
      value = less_product(value, top[i], upper[i][j]);
    }
    panel[j * n + k] = upper[k][j] = value;
  }
  for (int base = k + 1 + item; !vanishes && base < height; base += ROWS * GROUP) {
    T values[ROWS];
    EACH_ROW values[r] = IN_ROW(k);
    EACH_ROW if (ROW < height) column[ROW] = OVER(values[r], top[k]);
  }
  BARRIER();
}
GLOBAL u8* failed = (GLOBAL u8*)buffer1 + group;
if (item == 0) *failed = (a.reports && singular) || (a.corner && *failed);
