// For short rows. A work item counts the elements that go before its own.

//: run
const i64 at = (i64)group * GROUP + item;
if (at < a.size) {
  const int n = (int)a.n, column = (int)(at % a.n);
  GLOBAL const U* row = (GLOBAL const U*)buffer1 + a.from + (at - column);
  const U key = key_of(row[column]);
  int rank = 0;
  UNROLL_A_LITTLE for (int k = 0; k < n; k++) {
    const U other = key_of(row[k]);
    rank += other < key || (other == key && k < column);
  }
  if (a.places) ((GLOBAL i64*)buffer0)[a.to + at - column + rank] = column;
  else ((GLOBAL U*)buffer0)[a.to + at - column + rank] = row[column];
}
