#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "networks.h"
#include "run/job_ledger.h"

#ifdef __GLIBC__
#include <sys/syscall.h>
#include <unistd.h>

static std::atomic<int> sched_yield_calls = 0;

/// A job that waits for the next layer gives way now and then, so this shows waiting without measuring time.
extern "C" int sched_yield() noexcept {
  ++sched_yield_calls;
  return static_cast<int>(syscall(SYS_sched_yield));
}
#endif

// Job systems that drop, delay or inline the jobs that they are given.
namespace sennet::test {
namespace {

/// A host whose jobs wait in a queue until the test runs or drops them.
struct QueueingHost {
  struct Job {
    void (*run)(void*);
    void* argument;
  };
  std::vector<Job> queue;
  bool runs_at_once = false;
  Scheduler scheduler;
  Model model = imported(Onnx("(float[300,200] x) => (y) { y = MatMul(x, random[200,100]) }"));
  Tensors inputs = random_inputs(model);
  Tensors expected = run(model, inputs);
  Worker worker = must(Worker::create(model, {.jobs = &scheduler}));

  explicit QueueingHost(bool runs_every_job = false)
      : scheduler({.submit = submit, .user = this, .threads = 4, .runs_every_job = runs_every_job}) {}

  static void submit(void* user, void (*job)(void*), void* argument) {
    auto& self = *static_cast<QueueingHost*>(user);
    if (self.runs_at_once) {
      job(argument);
    } else {
      self.queue.push_back({job, argument});
    }
  }
  void run_model(int times = 1) {
    for (int i = 0; i < times; ++i) REQUIRE(run(worker, model, inputs) == expected);
  }
  void run_queue() {
    for (const Job& job : std::exchange(queue, {})) job.run(job.argument);
  }
};

TEST_CASE("threads: all threads come back after some or all jobs were dropped") {
  for (const size_t kept : {0, 2}) {
    QueueingHost host;
    for (int incident = 0; incident < 3; ++incident) {
      host.run_model();
      REQUIRE(host.queue.size() == 3);
      host.queue.resize(kept);
      for (int frame = 0; frame < 16; ++frame) {
        host.run_queue();
        host.run_model();
      }
      CHECK(host.queue.size() == 3);
      host.run_queue();
    }
    CHECK(!host.scheduler.drained());
  }
}

TEST_CASE("threads: a host that runs or reports every job never gets more, and learns when they have drained") {
  QueueingHost host(true);
  CHECK(host.scheduler.drained());
  host.run_model(40);
  REQUIRE(host.queue.size() == 3);
  host.scheduler.job_dropped(host.queue.back().argument);
  host.queue.pop_back();
  CHECK(!host.scheduler.drained());
  host.run_queue();
  CHECK(host.scheduler.drained());
  host.run_model();
  CHECK(host.queue.size() == 3);
}

TEST_CASE("threads: jobs that were taken for dropped may still run") {
  QueueingHost host;
  host.run_model(20);
  CHECK(host.queue.size() == 6);
  host.run_queue();
  CHECK(host.scheduler.drained());
  host.run_model(40);
  CHECK(host.queue.size() == 3);
}

TEST_CASE("threads: a queue that stalls or lags is not flooded") {
  for (const int calls_per_job : {20, 100, 1'000'000}) {
    runtime::JobLedger ledger;
    std::vector<int> queue;
    size_t longest = 0;
    for (int call = 1; call <= 100'000; ++call) {
      ledger.count_call();
      for (int period = ledger.add_job(3); period >= 0; period = ledger.add_job(3)) queue.push_back(period);
      longest = std::max(longest, queue.size());
      if (call % calls_per_job != 0) continue;
      ledger.start_job(queue.front());
      ledger.end_job();
      queue.erase(queue.begin());
    }
    // Three more for each doubling of the wait.
    CHECK(longest <= 3 * 14);
  }
}

#ifdef __GLIBC__
TEST_CASE("threads: a job that runs inside submit does not wait for the worker that it blocks") {
  QueueingHost host;
  host.runs_at_once = true;
  const int before = sched_yield_calls;
  host.run_model();
  CHECK(sched_yield_calls == before);
  CHECK(host.scheduler.drained());
}
#endif

TEST_CASE("threads: a pool's jobs drain") {
  const ThreadPool pool = must(ThreadPool::create(3));
  const Model& model = network("vision");
  const Tensors inputs = random_inputs(model);
  CHECK(run(model, inputs, {.jobs = pool.scheduler()}) == run(model, inputs));
  while (!pool.scheduler()->drained()) std::this_thread::yield();
}

}  // namespace
}  // namespace sennet::test
