// One group of a Fourier transform: a share of the lines, done by the inner loop of NumPy's own gufunc.

#define PANEL_BYTES (1 << 18)  // as in _transforms.py

typedef void (*GufuncLoop)(char** arrays, const Count* sizes, const Count* steps, void* data);

// The input is (outer, taken, inner) and the output (outer, given, inner). A line goes along the middle axis.
typedef struct {
  i64 work;
  GufuncLoop loop;
  void* data;
  i64 real_bytes, in_bytes, out_bytes;
  i64 outer, taken, given, inner;
  i64 share;  // the lines in a group
} Transform;

// `steps` are those of the input, the scale and the output from line to line, and then of the two arrays along a line.
// A loop that runs out of memory cannot say so on a thread that is not Python's. So the last term starts as a
// signalling NaN, which no arithmetic gives, and this returns whether that was overwritten.
static int transform_lines(const Transform* t, char* x, char* out, Count lines, const Count* steps) {
  const Count sizes[] = {lines, t->taken, t->given};
  char* last = out + (lines - 1) * steps[2] + (t->given - 1) * steps[4];
  f32 one32 = 1;
  f64 one64 = 1;
  const u32 mark32 = 0x7FA00001;
  const u64 mark64 = 0x7FF4000000000001;
  const int single = t->real_bytes == 4;
  if (single) __builtin_memcpy(last, &mark32, 4);
  else __builtin_memcpy(last, &mark64, 8);
  t->loop((char*[]){x, single ? (char*)&one32 : (char*)&one64, out}, sizes, steps, t->data);
  u32 found32;
  u64 found64;
  if (single) return __builtin_memcpy(&found32, last, 4), found32 != mark32;
  return __builtin_memcpy(&found64, last, 8), found64 != mark64;
}

// The buffers are the output, the input, and a byte that is set on failure. `offsets` follow the `Transform`.
EXPORT void transform_rows(char* const* buffers, const Transform* t, i64 group) {
  const i64 *offsets = (const i64*)(t + 1), first = group * t->share;
  const Count steps[] = {t->taken * t->in_bytes, 0, t->given * t->out_bytes, t->in_bytes, t->out_bytes};
  char* out = buffers[0] + offsets[0] * t->out_bytes + first * steps[2];
  char* x = buffers[1] + offsets[1] * t->in_bytes + first * steps[0];
  if (!transform_lines(t, x, out, t->outer - first < t->share ? t->outer - first : t->share, steps)) *buffers[2] = 1;
}

// A cache holds few lines that are a power of two apart, so columns are written to a dense panel, and copied out by rows.
EXPORT void transform_columns(char* const* buffers, const Transform* t, i64 group) {
  const i64 *offsets = (const i64*)(t + 1), size = t->in_bytes, pitch = t->inner * size;
  const i64 shares = (t->inner + t->share - 1) / t->share, first = group % shares * t->share;
  const i64 start = group / shares * t->taken * t->inner + first;
  const i64 lines = t->inner - first < t->share ? t->inner - first : t->share, width = lines * size;
  char *out = buffers[0] + (offsets[0] + start) * size, *x = buffers[1] + (offsets[1] + start) * size;
  ALONE char panel[PANEL_BYTES];
  const int fits = width * t->given <= PANEL_BYTES;
  const Count steps[] = {size, 0, size, pitch, fits ? width : pitch};
  if (!transform_lines(t, x, fits ? panel : out, lines, steps)) *buffers[2] = 1;
  for (i64 k = 0; fits && k < t->given; k++) __builtin_memcpy(out + k * pitch, panel + k * width, width);
}
