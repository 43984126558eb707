#include "source/worker.h"

#include <algorithm>

#include "source/images.h"

namespace sennet::godot {
namespace {

constexpr const char* kFrameSignal = "process_frame";
constexpr const char* kFrameMethod = "_on_process_frame";
/// A day. It keeps the count of nanoseconds from overflowing.
constexpr int64_t kLongestBudgetUsec = 86'400'000'000;

}  // namespace

void SennetWorker::register_class() {
  Class<SennetWorker> worker("RefCounted");
  const Parameter name = {"name", kString};
  const Parameter options = {"options", object_of(SennetImageOptions::kName), Variant()};
  worker.method("set_input", &SennetWorker::set_input, kError,
                {name, {"values", kAny}, {"shape", kInts, Variant::make(kInts)}});
  worker.method("set_input_image", &SennetWorker::set_input_image, kError, {name, {"image", kImage}, options});
  worker.method("set_input_images", &SennetWorker::set_input_images, kError, {name, {"images", kArray}, options});
  worker.method("get_output", &SennetWorker::output_floats, kFloats, {name});
  worker.method("get_output_ints", &SennetWorker::output_ints, kInts, {name});
  worker.method("get_output_shape", &SennetWorker::output_shape, kInts, {name});
  worker.method("get_output_image", &SennetWorker::output_image, kImage, {name, options, {"row", kInt, 0}});

  const Parameter budget = {"budget_usec", kInt};
  worker.method("prepare", &SennetWorker::prepare, kError);
  worker.method("run", &SennetWorker::run, kError);
  worker.method("run_across_frames", &SennetWorker::run_across_frames, kError, {budget});
  worker.method("start", &SennetWorker::start, kError);
  worker.method("step", &SennetWorker::step, kError, {budget});
  worker.method("step_work", &SennetWorker::step_work, kError, {{"units", kInt}});
  worker.method("cancel", &SennetWorker::cancel, kVoid);
  worker.method("is_running", &SennetWorker::is_running, kBool);
  worker.method("get_progress", &SennetWorker::progress, kFloat);
  worker.method(kFrameMethod, &SennetWorker::on_process_frame, kVoid);
  add_signal(worker.record(), "finished", {"error", kError});

  const Parameter row = {"row", kInt};
  const Parameter bytes = {"bytes", kBytes};
  worker.method("reset_state", &SennetWorker::reset_state, kError);
  worker.method("reset_state_row", &SennetWorker::reset_state_row, kError, {row});
  worker.method("move_state_row", &SennetWorker::move_state_row, kError, {{"from", kInt}, {"to", kInt}});
  worker.method("read_state_row", &SennetWorker::read_state_row, kBytes, {row});
  worker.method("write_state_row", &SennetWorker::write_state_row, kError, {row, bytes});
  worker.method("save_state", &SennetWorker::save_state, kBytes);
  worker.method("restore_state", &SennetWorker::restore_state, kError, {bytes});
  worker.method("get_state_length", &SennetWorker::state_length, kInt);
  worker.method("get_state_capacity", &SennetWorker::state_capacity, kInt);
  worker.method("truncate_state", &SennetWorker::truncate_state, kError, {{"length", kInt}});
  worker.method("set_seed", &SennetWorker::set_seed, kError, {{"seed", kInt}});
  worker.method("set_random_streams", &SennetWorker::set_random_streams, kError, {{"ids", kInts}});
  worker.method("get_error_message", &SennetWorker::error_message, kString);
}

void SennetWorker::adopt(std::shared_ptr<const Model> model, Worker worker) {
  model_ = std::move(model);
  worker_ = std::move(worker);
  inputs_.resize(model_->input_count());
}

Status SennetWorker::check_idle() const {
  if (model_->bytes().empty()) return {ErrorCode::invalid_argument, "get a worker from SennetModel.create_worker()"};
  if (worker_.running())
    return {ErrorCode::invalid_argument, "a run is under way: wait for `finished`, or cancel() it"};
  return {};
}

Error SennetWorker::prepare() {
  if (const Status status = check_idle(); !status) return report(status);
  has_result_ = false;
  return report(worker_.prepare());
}

Error SennetWorker::run() {
  if (const Status status = check_idle(); !status) return report(status);
  const Status status = worker_.run();
  has_result_ = status.ok();
  progress_ = has_result_ ? 1 : 0;
  return report(status);
}

Error SennetWorker::start() {
  if (const Status status = check_idle(); !status) return report(status);
  has_result_ = false;
  progress_ = 0;
  return report(worker_.start());
}

Error SennetWorker::run_across_frames(int64_t budget_usec) {
  const Variant loop = Variant::singleton("Engine").call("get_main_loop");
  if (!loop.object() || !loop.call("has_signal", {kFrameSignal}).as<bool>()) {
    return report({ErrorCode::unsupported, "there is no SceneTree to give frames: use start() and step()"});
  }
  if (const Error error = start(); error != Error::ok) return error;
  frame_budget_ = time_budget(budget_usec);
  frame_source_ = loop;
  loop.call("connect", {kFrameSignal, Variant::make(kCallable, {self(), kFrameMethod})});
  return Error::ok;
}

Budget SennetWorker::time_budget(int64_t microseconds) {
  return std::chrono::microseconds(std::min(microseconds, kLongestBudgetUsec));
}

Error SennetWorker::advance(const Budget& budget) {
  if (!worker_.running()) return report({ErrorCode::invalid_argument, "no run is under way: call start() first"});
  const Result<Progress> step = worker_.step(budget);
  if (!step) return finish(step.status());
  progress_ = step->fraction;
  return step->done ? finish({}) : report({});
}

void SennetWorker::cancel() {
  if (!worker_.running()) return;
  worker_.cancel();
  finish({ErrorCode::cancelled, "the run was cancelled"});
}

Error SennetWorker::finish(const Status& status) {
  // A listener may drop the last other reference, or start the next run.
  const Variant object = self();
  if (frame_source_.object()) {
    frame_source_.call("disconnect", {kFrameSignal, Variant::make(kCallable, {object, kFrameMethod})});
    frame_source_ = Variant();
  }
  has_result_ = status.ok();
  const Error error = report(status);
  object.call("emit_signal", {"finished", error});
  return error;
}

Variant SennetWorker::read_state_row(int64_t row) {
  Variant bytes = Variant::make(kBytes);
  const Status status = worker_.read_state_row(row, bytes.allocate(static_cast<int64_t>(worker_.state_row_size())));
  return report(status) == Error::ok ? bytes : Variant::make(kBytes);
}

Variant SennetWorker::save_state() {
  Variant bytes = Variant::make(kBytes);
  const Status status = worker_.save_state(bytes.allocate(static_cast<int64_t>(worker_.state_size())));
  return report(status) == Error::ok ? bytes : Variant::make(kBytes);
}

Error SennetWorker::set_seed(int64_t seed) {
  const Status status = check_idle();
  if (status) worker_.seed(static_cast<uint64_t>(seed));
  return report(status);
}

Error SennetWorker::set_random_streams(const Variant& ids) {
  const Status status = check_idle();
  if (status) {
    random_streams_.resize(ids.size());
    std::ranges::copy(ids.bytes(), std::as_writable_bytes(std::span(random_streams_)).begin());
    worker_.set_random_streams(random_streams_);
  }
  return report(status);
}

}  // namespace sennet::godot
