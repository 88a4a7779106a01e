#define LANE_LOOP _Pragma("clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)")
// Some releases of PoCL leave these as calls, and a call stops a loop from being vectorised.
#if defined(__clang__)
#undef fabs
#undef sqrt
#undef copysign
#define fabs(x) __builtin_choose_expr(sizeof(x) == 4, __builtin_fabsf(x), __builtin_fabs(x))
#define sqrt(x) __builtin_choose_expr(sizeof(x) == 4, __builtin_sqrtf(x), __builtin_sqrt(x))
#define copysign(x, y) __builtin_choose_expr(sizeof((x) + (y)) == 4, __builtin_copysignf(x, y), __builtin_copysign(x, y))
#endif
