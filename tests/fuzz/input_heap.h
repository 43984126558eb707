#pragma once

// While an input runs, operator new cuts small blocks from one stretch of memory, which the next input uses again.
// ASan's own heap would take half of the time, mostly in cache misses. Gaps and freed blocks are poisoned, and no block
// is handed out twice within an input, so ASan still sees each overrun and each use after a free.
namespace sennet::fuzz {

void begin_input();
/// Aborts if inputs keep leaving blocks behind, as a leak would.
void end_input();

}  // namespace sennet::fuzz
