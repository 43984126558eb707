#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sennet/custom_layer.h"
#include "sennet/isa.h"
#include "sennet/model.h"
#include "sennet/scheduler.h"

#pragma push_macro("Status")
#undef Status

// Running a Model: at once or in steps that fit a frame, on the memory and threads that the host gives.
namespace sennet {

/// A monotonic clock for frame budgets. The default is the platform's.
struct Clock {
  int64_t (*nanoseconds)(void* user) = nullptr;
  void* user = nullptr;
};

/// Called around each layer's work with its index in the Model, on the thread that runs the worker. The calls always
/// pair up within one run() or step(), so a layer that spans frames is reported once in each. Layers that take a
/// large image a few rows at a time take turns, and are reported at each turn.
struct Profiler {
  void (*begin)(void* user, int layer) = nullptr;
  void (*end)(void* user, int layer) = nullptr;
  void* user = nullptr;
};

struct WorkerOptions {
  /// Every byte that the worker uses comes from here.
  Allocator allocator;
  /// Without one, everything runs on the calling thread.
  Scheduler* jobs = nullptr;
  Isa isa = Isa::best;
  /// For the model's random operators.
  uint64_t seed = 0;
  Clock clock;
  Profiler profiler;
  /// The array is copied. The names in it must outlive the worker.
  std::span<const CustomLayer> custom_layers;
  /// The most bytes that the worker holds at once.
  uint64_t max_memory = uint64_t{4} << 30;
  /// The most iterations of all loops together in one run.
  int64_t max_loop_iterations = 1'000'000;
  /// The most work of one run, and of one prepare, in the units of Budget::work. The default is a minute or so.
  int64_t max_work = 2'000'000'000'000;
  /// The tokens that state which grows can hold. Its memory is taken when the worker is made. 0 means 2,048, or as many
  /// as the model takes if that is less. Ignored without such state.
  int64_t state_capacity = 0;
  /// The bytes for all whose size depends on data, such as the sound of a line of speech. reserve() or prepare() takes
  /// them if the model has such sizes. No run then allocates, and one that needs more fails with limit_exceeded.
  /// Worker::data_sized_bytes tells what to ask for. With 0, that memory grows as runs need it.
  uint64_t data_sized_memory = 0;
};

/// How much one Worker::step may do. A step always advances by at least one tile.
struct Budget {
  /// Stops before the tile that would end late. It may be shorter than a tick of the clock. 0 means no limit.
  int64_t nanoseconds = 0;
  /// Stops once this much is done, in units of about one multiply-add. With the same release, asset and inputs, a run
  /// takes the same number of steps on every machine and at any thread count. 0 means no limit.
  int64_t work = 0;

  Budget() = default;
  /// A duration of 0 or less gives one tile.
  template <class Rep, class Period>
  Budget(std::chrono::duration<Rep, Period> time)
      : nanoseconds(time.count() > 0 ? std::chrono::ceil<std::chrono::nanoseconds>(time).count() : 1) {}
  static Budget of_work(int64_t units) {
    Budget budget;
    budget.work = units > 0 ? units : 1;
    return budget;
  }
};

struct Progress {
  bool done = false;
  /// From 0 to 1, and never falling. An estimate where the model has loops or branches, and until a size that depends
  /// on data is known.
  float fraction = 0;
};

/// A layer at the prepared shapes, for tools. A size that depends on data is that of the last run, while its results
/// last.
struct LayerStats {
  /// Of its first output. Without a type if the layer has none, is skipped, or has no size yet.
  DataType type = DataType::undefined;
  Shape shape;
  /// Of convolutions and matrix products, a multiply-add counting as two. 0 for other layers.
  int64_t flops = 0;
  /// Of the tensors that are alive while it runs.
  size_t live_bytes = 0;
};

/// Runs a Model, and holds all that changes while it does. One thread at a time may use it. It stays usable after any
/// error. Calls that change inputs, bindings or state are refused between start() and the end of that run.
class SENNET_API Worker {
 public:
  /// The worker shares the asset with `model`, which may end first.
  static Result<Worker> create(const Model& model, const WorkerOptions& options = {});

  /// The size of the block that create_in needs for the same arguments. Uses `options.allocator` while it measures.
  static Result<size_t> block_size(const Model& model, std::span<const Shape> largest,
                                   const WorkerOptions& options = {});
  /// A worker that lives wholly in `block`, which may have any alignment, and has reserved `largest`. Tensors whose
  /// sizes depend on data take `options.data_sized_memory`, which block_size counts, or else what the block has beyond.
  static Result<Worker> create_in(std::span<std::byte> block, const Model& model, std::span<const Shape> largest,
                                  const WorkerOptions& options = {});

  /// An empty worker, whose calls all fail.
  Worker() = default;
  Worker(Worker&& other) noexcept;
  Worker& operator=(Worker&& other) noexcept;
  ~Worker();

  /// Takes the memory for these shapes, one for each input in order, so that smaller batches allocate nothing. The
  /// entries of state inputs are ignored. They and those of inputs with a default may be left off the end.
  Status reserve(std::span<const Shape> largest);

  /// Binds the caller's memory, with no copy. Each run reads it, and none writes it. It stays bound until the next call
  /// for that input, and a new pointer with the same shape needs no new prepare. An input that was never set has its
  /// default, if the model gives one. For a state input, the elements are copied into the state instead.
  ///
  /// A view of the worker's own memory, such as output() or a part of it, is copied now, and every later run reads that
  /// copy. The room for it is kept. reserve() takes it ahead for inputs that an output matches in type and size.
  Status set_input(int index, const TensorView& tensor);
  Status set_input(std::string_view name, const TensorView& tensor);

  /// Makes runs write this output into the caller's memory, which holds nothing useful until a run is done. Memory that
  /// overlaps an input is written only at the end of a run that succeeds. A run fails if the output is larger than
  /// `bytes`, or overlaps another bound output. Null unbinds.
  Status bind_output(int index, void* memory, size_t bytes);
  Status bind_output(std::string_view name, void* memory, size_t bytes);

  /// Works out shapes and memory for the inputs that are set. run() and start() call it when a shape has changed.
  /// Afterwards a run allocates nothing, unless a size depends on data and WorkerOptions::data_sized_memory is 0.
  Status prepare();

  /// Runs the whole model on the inputs that are set, and returns when it is done.
  Status run();

  /// Begins a run that step() carries out. The inputs must stay unchanged until it is done or cancelled. It checks new
  /// shapes at once, and leaves what is long in preparing for them to the steps, which keep a budget of time for it.
  Status start();
  /// An error ends the run.
  Result<Progress> step(const Budget& budget);
  /// Drops a started run. State and the random generator stay as they were before it.
  void cancel();
  bool running() const;

  /// The result of the last run, valid until the next run starts, reserve() is called, or new shapes are prepared.
  /// After prepare() alone it has the shape, unless that depends on data. The output of a state shows the state itself
  /// once that was reset, restored or changed by row.
  ///
  /// An empty view if there is no such output or no result: after a run was cancelled or a layer failed, or if the
  /// result went straight to memory that is no longer bound.
  TensorView output(int index) const SENNET_POINTS_INSIDE;
  TensorView output(std::string_view name) const SENNET_POINTS_INSIDE;

  /// Restarts the random generator. Each run that completes then draws new numbers.
  void seed(uint64_t seed);
  /// Row i of a random tensor draws from stream i, or from `streams[i]` where that exists, so that an agent keeps its
  /// draws in any batch. The array is not copied, and each run reads it.
  void set_random_streams(std::span<const uint64_t> streams);
  /// A temporary would be gone before the run reads it.
  template <detail::TemporaryOwner Container>
  void set_random_streams(Container&& streams) = delete;

  /// Sets all state to what it starts with: zero, or its input's default. When the batch changes, rows keep their state
  /// and new rows start afresh, also if the batch shrinks and grows again with no run between.
  Status reset_state();
  /// Does that for one row of the batch.
  Status reset_state(int64_t row);
  /// The bytes that save_state writes at the current shapes and state_length().
  size_t state_size() const;
  /// Writes the state and the random generator, in a form that any worker of the same model restores on any machine.
  Status save_state(std::span<std::byte> buffer) const;
  /// Changes nothing if it fails.
  Status restore_state(std::span<const std::byte> buffer);

  // State that grows is a language model's cache of keys and values (see ImportOptions::auto_state). Each run that
  // finishes adds its tokens, which needs no new prepare. One that would pass the capacity fails to start, with
  // ErrorCode::limit_exceeded. set_input on each of its inputs replaces it. It has no rows: a batch shares one length.
  /// The tokens that it holds.
  int64_t state_length() const;
  /// 0 if the model has no such state.
  int64_t state_capacity() const;
  /// Forgets all but the first `length` tokens, which takes no time. Fails if the model also has other state.
  Status truncate_state(int64_t length);

  /// The bytes of one agent's state: its elements in each of the model's states, in their order and with no gaps.
  size_t state_row_size() const;
  // A row is one of the last run's batch, or of the batch that the inputs have now. A state without a batch axis has
  // only row 0. These calls change nothing if they fail, and leave the random generator alone.
  /// Fills the first state_row_size() bytes of `buffer`.
  Status read_state_row(int64_t row, std::span<std::byte> buffer) const;
  /// Takes exactly state_row_size() bytes, which may come from another worker of the same model.
  Status write_state_row(int64_t row, std::span<const std::byte> buffer);
  /// Gives row `to` the state of row `from`, and resets `from`. Does nothing if they are the same.
  Status move_state_row(int64_t from, int64_t to);

  /// The kernel set in use.
  Isa isa() const;
  int threads() const;
  /// Equal between two workers when they give equal bits for the same asset and inputs. Keep it with a replay.
  uint32_t arithmetic_version() const;
  /// What the prepared shapes need for tensors and kernel scratch.
  size_t arena_bytes() const;
  /// The most that a run so far has needed for sizes that depend on data. After a worker's first run, it is the
  /// WorkerOptions::data_sized_memory with which that run just fits, on as many threads and with the same kernels.
  size_t data_sized_bytes() const;
  /// All that the worker holds of its allocator.
  size_t memory_bytes() const;
  LayerStats layer_stats(int layer) const;

 private:
  struct State;
  State* state_ = nullptr;
};

}  // namespace sennet

#pragma pop_macro("Status")
