// The resource that load() gives. help/SennetModel.xml holds the contracts of its methods.
#pragma once

#include <sennet/worker.h>

#include <memory>

#include "source/errors.h"
#include "source/tensors.h"

namespace sennet::godot {

/// Threads share it, so it only logs its errors.
class SennetModel : public Instance {
 public:
  static constexpr const char* kName = "SennetModel";
  static void register_class();

  void adopt(Model model) { model_ = std::make_shared<const Model>(std::move(model)); }

  int64_t max_worker_memory = static_cast<int64_t>(WorkerOptions().max_memory);
  int64_t max_work = WorkerOptions().max_work;

 private:
  Variant asset() const { return Variant::of_bytes(model_->bytes()); }
  void set_asset(const Variant& bytes);
  Variant create_worker(int64_t threads, int64_t state_capacity) const;

  Variant input_names() const;
  Variant output_names() const;
  Variant input_shape(const std::string& name) const { return to_ints(input(name).shape); }
  Variant output_shape(const std::string& name) const { return to_ints(output(name).shape); }
  std::string input_type(const std::string& name) const { return type_name(input(name).type); }
  std::string output_type(const std::string& name) const { return type_name(output(name).type); }
  bool is_state(const std::string& name) const { return input(name).is_state; }
  Variant constant(const std::string& name) const;
  Variant metadata() const;
  Variant warnings() const;
  std::string summary() const;

  /// Empty, after an error, if there is none of that name.
  TensorInfo input(const std::string& name) const;
  TensorInfo output(const std::string& name) const;

  /// Workers keep the one that they were made from when the editor imports the file again.
  std::shared_ptr<const Model> model_ = std::make_shared<const Model>();
};

}  // namespace sennet::godot
