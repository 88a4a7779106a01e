// Turn the transforms of long rows of n real pairs into the n + 1 terms of the real rows' own, in place.

//: run
const u32 row = (u32)group / (u32)a.groups;
const idx n = (idx)a.n, k = (idx)((u32)group - row * (u32)a.groups) * GROUP + item;
GLOBAL PAIR* x = (GLOBAL PAIR*)buffer0 + row * (a.n + 1);
if (k <= n - k) write_untangled(x, unpacked(x[k]), unpacked(x[k ? n - k : 0]), k, n, 1.0 / (R)n);
