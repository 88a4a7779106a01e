// For Bluestein's method: the chirp exp(-pi i k^2 / n), and the same wrapped round a longer row, over its length.

//: run
const i64 k = (i64)group * GROUP + item, distance = min(k, a.length - k);
if (k < a.length) {
  // The square is taken in two parts, so that it cannot overflow.
  const i64 period = 2 * a.n, high = (distance >> 20) * distance % period << 20, low = (distance & 0xFFFFF) * distance;
  const T z = distance < a.n ? root((high + low) % period, period, 1.0 / (R)period) : make_T(0.0, 0.0);
  if (k < a.n) ((GLOBAL PAIR*)buffer0)[k] = packed(z);
  ((GLOBAL PAIR*)buffer1)[k] = packed(scaled_T(z, 1.0 / (R)a.length));
}
