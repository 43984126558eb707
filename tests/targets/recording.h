#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sennet/worker.h"

// A recording is a folder with what one build computed, for another build to repeat:
//
//   hashes.txt   the arithmetic versions, then a line for each case
//   NAME.sennet  the asset
//   NAME.inputs  its inputs. Without this file they are made up from the asset's shapes
//   NAME.onnx    what the asset was imported from, if that is to be repeated too
//
// This code builds wherever the runtime does, and uses only its API.
namespace sennet::test {

using Bytes = std::vector<std::byte>;

/// Empty if there is no such file.
Bytes read_bytes(const std::string& path);
bool write_bytes(const std::string& path, std::span<const std::byte> contents);

struct Input {
  DataType type;
  Shape shape;
  Bytes elements;
};

Bytes serialize(const std::vector<Input>& inputs);
std::vector<Input> inputs_of_case(const std::string& path_without_extension, const Model& model);

bool holds_denormals(const Input& input);

/// Of the outputs, with all NaNs as one. With a budget, the runs go in steps.
Result<uint64_t> hash_of_results(Worker& worker, const Model& model, const std::vector<Input>& inputs,
                                 const Budget& budget = {});

/// 1 with fused multiply-add, and 0 without.
int family_of(Isa isa);
/// The sets that this build runs on this CPU, the best first.
std::vector<Isa> available_sets();

struct Hashes {
  struct Case {
    std::string name;
    /// By family.
    uint64_t results[2] = {};
  };
  /// By family. 0 if the recording build had no kernels of it.
  uint32_t versions[2] = {};
  int family_of_imports = 0;
  std::vector<Case> cases;
};

/// Without cases if there is no recording.
Hashes read_hashes(const std::string& folder);
bool write_hashes(const std::string& folder, const Hashes& hashes);

}  // namespace sennet::test
