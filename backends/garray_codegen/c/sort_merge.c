// A merge sort of rows that fit a group's local memory. An element stays with its work item, which tracks its place:
// when two runs merge, that is its rank in its own run plus its rank in the other.

//: run
LOCAL U tile[GROUP * PER_ITEM];
const i64 start = (i64)group * a.span;
const int n = (int)a.n, count = (int)min(a.size - start, a.span);
GLOBAL const U* x = (GLOBAL const U*)buffer1 + a.from + start;

U keys[PER_ITEM];
int rows[PER_ITEM], places[PER_ITEM];
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const int at = min(k * GROUP + item, count - 1);  // spare items shadow the last element, and write nothing
  keys[k] = key_of(x[at]);
  places[k] = at % n;
  rows[k] = at - places[k];
}
for (int width = 1; width < n; width *= 2) {
  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    if (k * GROUP + item < count) tile[rows[k] + places[k]] = keys[k];
  }
  BARRIER();
  UNROLL for (int k = 0; k < PER_ITEM; k++) {
    if (k * GROUP < count) {
      const int other = (places[k] & -width) ^ width, last = min(other + width, n) - 1, second = places[k] & width;
      int passed = other - 1;
      for (int step = width; step > 0; step /= 2) {
        const U key = tile[rows[k] + min(passed + step, last)];
        // Equal keys keep their order: those of the first run go before those of the second.
        if (passed + step <= last && (second ? key <= keys[k] : key < keys[k])) passed += step;
      }
      places[k] += passed + 1 - other - second;
    }
  }
  BARRIER();
}
UNROLL for (int k = 0; k < PER_ITEM; k++) {
  const int at = k * GROUP + item;
  if (at < count) {
    if (a.places) ((GLOBAL i64*)buffer0)[a.to + start + rows[k] + places[k]] = at - rows[k];
    else ((GLOBAL U*)buffer0)[a.to + start + rows[k] + places[k]] = x[at];
  }
}
