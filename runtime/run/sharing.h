#pragma once

#include "evaluate/task.h"
#include "sennet/scheduler.h"

// A worker's side of sharing tiles between threads. exchange.h says how they get to the jobs.
namespace sennet::runtime {

class Exchange;
struct Mailbox;

/// A worker's use of a Scheduler for the length of one run() or step(). While it lives, jobs that have started look
/// for the next phase for a moment instead of returning at once.
class Sharing {
 public:
  /// Without a scheduler, or while all its mailboxes are taken, every tile runs on the calling thread.
  explicit Sharing(Scheduler* scheduler);
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;
  ~Sharing();

  /// The calling thread included.
  int threads() const { return threads_; }
  /// Returns once the tiles [begin, end) are done. Needs threads() > 1, and `locals` for that many.
  void run(const Phase& phase, const Tile& tile, const Locals& locals, int64_t begin, int64_t end);

 private:
  Exchange* exchange_ = nullptr;
  Mailbox* mailbox_ = nullptr;
  int threads_ = 1;
  bool has_offered_ = false;
};

}  // namespace sennet::runtime
