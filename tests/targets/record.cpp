// sennet_record FOLDER [CASES]...: records the layer cases, and the ONNX cases at any depth under each CASES.
// sennet_record --pin FOLDER: adds new cases to the small recording that is kept with the sources, and renews its
// hashes.

#include <filesystem>
#include <iostream>
#include <set>

#include "layer_cases.h"
#include "layers/layer.h"
#include "recording.h"
#include "support/cases.h"
#include "support/models.h"
#include "variants.h"

namespace sennet::test {
namespace {

namespace fs = std::filesystem;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

class Recorder {
 public:
  /// A pinned recording holds only assets and hashes. It keeps the assets that it has, since they stand for old ones.
  Recorder(std::string folder, bool is_pinned) : folder_(std::move(folder)), is_pinned_(is_pinned) {
    require(fs::exists(folder_ + "/hashes.txt") || !fs::exists(folder_) || fs::is_empty(folder_),
            folder_ + " holds something other than a recording");
    if (!is_pinned_) fs::remove_all(folder_);
    fs::create_directories(folder_);
    hashes_.family_of_imports = family_of(available_sets().at(0));
    if (!is_pinned_) save();  // It marks the folder as a recording, should this one end early.
  }

  /// Without `given_inputs` they are made up.
  void add(const std::string& name, const Bytes& onnx, const Tensors* given_inputs = nullptr) {
    const std::string path = folder_ + "/" + name;
    const bool is_kept = is_pinned_ && fs::exists(path + ".sennet");
    const Model model =
        must(is_kept ? Model::copy(read_bytes(path + ".sennet")) : import_onnx(onnx, options_of_case(name)));
    std::vector<Input> inputs;
    if (given_inputs) {
      for (const Tensor& input : *given_inputs) inputs.push_back({input.type, input.shape, input.bytes});
    } else {
      inputs = inputs_of_case(path, model);
    }
    Hashes::Case one = {name};
    for (const Isa isa : available_sets()) {
      Worker worker = must(Worker::create(model, {.isa = isa}));
      hashes_.versions[family_of(isa)] = worker.arithmetic_version();
      one.results[family_of(isa)] = must(hash_of_results(worker, model, inputs));
    }
    const bool has_both = hashes_.versions[0] != 0 && hashes_.versions[1] != 0;
    require(!name.starts_with("integer_") || !has_both || one.results[0] == one.results[1],
            "the two families give other bits");
    write(path + ".sennet", model.bytes());
    if (!is_pinned_) {
      write(path + ".inputs", serialize(inputs));
      write(path + ".onnx", onnx);
    }
    hashes_.cases.push_back(one);
    for (int i = 0; i < model.layer_count(); ++i) layer_types_.emplace(model.layer(i).type);
  }

  void add_layer_cases() {
    for (const LayerCase& one : layer_cases()) {
      try {
        if (!is_pinned_ || !one.is_large) add(one.name, Onnx(one.text, one.opset).bytes());
      } catch (const std::exception& error) {
        throw std::runtime_error(one.name + ": " + error.what());
      }
    }
    for (int i = 0; i < static_cast<int>(runtime::LayerType::count); ++i) {
      const std::string type = runtime::layer_name(static_cast<runtime::LayerType>(i));
      // A custom layer's arithmetic is the host's.
      require(layer_types_.contains(type) || type == "Custom", "no case in layer_cases.cpp has a " + type + " layer");
    }
  }

  void save() const { require(write_hashes(folder_, hashes_), "cannot write into " + folder_); }
  size_t size() const { return hashes_.cases.size(); }

 private:
  static void write(const std::string& path, std::span<const std::byte> contents) {
    require(write_bytes(path, contents), "cannot write " + path);
  }

  std::string folder_;
  bool is_pinned_;
  Hashes hashes_;
  std::set<std::string> layer_types_;
};

void record(const std::string& folder, std::span<char*> case_roots) {
  Recorder recorder(folder, false);
  recorder.add_layer_cases();
  std::cout << recorder.size() << " layer cases\n";
  for (const fs::path root : case_roots) {
    const size_t before = recorder.size();
    const std::vector<std::string> cases = cases_under(fs::absolute(root).string());
    for (const std::string& place : cases) {
      std::string name = fs::relative(place, root.parent_path()).generic_string();
      std::ranges::replace(name, '/', '.');
      try {
        const Case one = load_case(place);
        recorder.add(name, read_bytes(one.model_path), &one.inputs);
      } catch (const std::exception&) {
        continue;  // Which cases must run is the business of tests/cases.
      }
    }
    std::cout << recorder.size() - before << " of the " << cases.size() << " cases in " << root.string() << '\n';
  }
  recorder.save();
}

void require_version_to_follow_bits(const std::string& folder) {
  const Hashes pinned = read_hashes(folder);
  for (const Hashes::Case& one : pinned.cases) {
    const Result<Model> model = Model::load((folder + "/" + one.name + ".sennet").c_str());
    for (const Isa isa : model ? available_sets() : std::vector<Isa>()) {
      Worker worker = must(Worker::create(*model, {.isa = isa}));
      const uint64_t hash = must(hash_of_results(worker, *model, inputs_of_case(folder + "/" + one.name, *model)));
      require(hash == one.results[family_of(isa)] || worker.arithmetic_version() != pinned.versions[family_of(isa)],
              one.name + " gives other bits with " + isa_name(isa) + ", so raise kArithmeticRevision first");
    }
  }
}

void pin(const std::string& folder) {
  require(family_of(available_sets().at(0)) == 1 && isa_available(Isa::best_unfused),
          "pinning needs kernels with and without fused multiply-add");
  require_version_to_follow_bits(folder);
  Recorder recorder(folder, true);
  recorder.add_layer_cases();
  recorder.save();
}

}  // namespace
}  // namespace sennet::test

int main(int count, char** arguments) try {
  sennet::test::require(count >= 2, "usage: sennet_record FOLDER [CASES]... | --pin FOLDER");
  if (count == 3 && arguments[1] == std::string_view("--pin")) {
    sennet::test::pin(arguments[2]);
  } else {
    sennet::test::record(arguments[1], {arguments + 2, arguments + count});
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
