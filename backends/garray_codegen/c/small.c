// Small matrices in local memory. Each has a team of work items, and a group has as many teams as it has room for.
// A team is `tall` items down by `wide` across. One that has no matrix sees one of no rows, but meets every barrier.
#define AT(row, column) tile[start + (row) * pitch + (column)]
#define JOIN_TEAM \
  LOCAL T tile[ROOM]; \
  LOCAL u32 failed; \
  const int team = 1 << (int)a.team_bits, slot = item >> (int)a.team_bits, member = item & (team - 1); \
  const int tall = 1 << (int)a.tall_bits, wide = team >> (int)a.tall_bits; \
  const int down = member & (tall - 1), across = member >> (int)a.tall_bits; \
  const int pitch = (int)a.pitch, start = slot * (int)a.share; \
  const i64 matrix = (i64)group * a.teams + slot; \
  const int active = slot < a.teams && matrix < a.batch, rows = active ? (int)a.rows : 0; \
  int failing = 0; \
  if (item == 0) failed = 0;
// Neighbouring items take neighbouring columns, as global memory likes.
#define EACH_ELEMENT(height, width) \
  for (int i = across; i < (height); i += wide) for (int j = down; j < (width); j += tall)
// Say whether any of the group's matrices failed.
#define REPORT(flags, earlier) \
  if (failing) INCREMENT_LOCAL(&failed); \
  BARRIER(); \
  if (item == 0) ((GLOBAL u8*)flags)[group] = failed || (earlier);

