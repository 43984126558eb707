#pragma once

#include "evaluate/evaluator.h"
#include "sennet/scheduler.h"

namespace sennet::runtime {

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

  int threads() const { return mailbox_ ? scheduler_->threads() : 1; }
  /// Returns once the tiles [begin, end) are done. Needs threads() > 1.
  void run(const Phase& phase, const Tile& tile, const Locals& locals, int64_t begin, int64_t end);

 private:
  Scheduler* scheduler_;
  Mailbox* mailbox_ = nullptr;
  bool has_offered_ = false;
};

}  // namespace sennet::runtime
