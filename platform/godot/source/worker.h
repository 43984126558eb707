// Runs a model for a script. help/SennetWorker.xml holds the contracts of its methods.
#pragma once

#include <sennet/worker.h>

#include <memory>
#include <vector>

#include "source/errors.h"

namespace sennet::godot {

class SennetWorker : public Fallible {
 public:
  static constexpr const char* kName = "SennetWorker";
  static void register_class();

  void adopt(std::shared_ptr<const Model> model, Worker worker);

 private:
  // In worker_tensors.cpp.
  Error set_input(const std::string& name, const Variant& values, const Variant& shape);
  Error set_input_image(const std::string& name, const Variant& image, const Variant& options);
  Error set_input_images(const std::string& name, const Variant& images, const Variant& options);
  Variant output_floats(const std::string& name);
  Variant output_ints(const std::string& name);
  Variant output_shape(const std::string& name);
  Variant output_image(const std::string& name, const Variant& options, int64_t row);
  Status bind_numbers(int input, const Variant& values, const Variant& shape);
  Status bind_copy(int input, const TensorView& tensor);
  /// Empty, after an error, if there is none.
  TensorView result(const std::string& name);

  Error prepare();
  Error run();
  Error run_across_frames(int64_t budget_usec);
  Error start();
  Error step(int64_t budget_usec) { return advance(time_budget(budget_usec)); }
  Error step_work(int64_t units) { return advance(Budget::of_work(units)); }
  void cancel();
  bool is_running() const { return worker_.running(); }
  double progress() const { return progress_; }
  void on_process_frame() { advance(frame_budget_); }
  static Budget time_budget(int64_t microseconds);
  Error advance(const Budget& budget);
  Error finish(const Status& status);

  Error reset_state() { return report(worker_.reset_state()); }
  Error reset_state_row(int64_t row) { return report(worker_.reset_state(row)); }
  Error move_state_row(int64_t from, int64_t to) { return report(worker_.move_state_row(from, to)); }
  Variant read_state_row(int64_t row);
  Error write_state_row(int64_t row, const Variant& bytes) {
    return report(worker_.write_state_row(row, bytes.bytes()));
  }
  Variant save_state();
  Error restore_state(const Variant& bytes) { return report(worker_.restore_state(bytes.bytes())); }
  int64_t state_length() const { return worker_.state_length(); }
  int64_t state_capacity() const { return worker_.state_capacity(); }
  Error truncate_state(int64_t length) { return report(worker_.truncate_state(length)); }
  Error set_seed(int64_t seed);
  Error set_random_streams(const Variant& ids);

  Status check_idle() const;

  std::shared_ptr<const Model> model_ = std::make_shared<const Model>();
  /// What the worker reads. They are copies, since a script may change its arrays while a run spans frames.
  std::vector<std::vector<std::byte>> inputs_;
  std::vector<uint64_t> random_streams_;
  /// Takes an input's place only once the worker has accepted it, so that a refusal leaves the old values.
  std::vector<std::byte> spare_input_;
  std::vector<float> image_values_;
  Worker worker_;

  bool has_result_ = false;
  float progress_ = 0;
  /// While a run goes on across frames: the main loop, whose signal steps it.
  Variant frame_source_;
  Budget frame_budget_;
};

}  // namespace sennet::godot
