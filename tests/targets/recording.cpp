#include "recording.h"

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <limits>
#include <memory>
#include <random>

namespace sennet::test {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

void append(Bytes& bytes, int64_t number) {
  bytes.resize(bytes.size() + sizeof number);
  std::memcpy(&bytes[bytes.size() - sizeof number], &number, sizeof number);
}

std::vector<Input> deserialize(std::span<const std::byte> bytes) {
  const auto number = [&] {
    int64_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
    return value;
  };
  std::vector<Input> inputs(static_cast<size_t>(number()));
  for (Input& input : inputs) {
    input.type = static_cast<DataType>(number());
    for (int64_t rank = number(); rank > 0; --rank) input.shape.push_back(number());
    const size_t size = byte_size(input.type, input.shape.count());
    input.elements.assign(bytes.data(), bytes.data() + size);
    bytes = bytes.subspan(size);
  }
  return inputs;
}

/// Floats lie in [-2, 2) and integers in [0, 4). Those of an input named "wild..." have any size, and special values.
Input made_up(const TensorInfo& info, std::mt19937& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kSpecial[] = {0, -0.0, 1, -1, 0.5, -2.5, 3, kInfinity, -kInfinity, NAN, 3e9, -3e9, 1e19};
  const bool is_float = info.type == DataType::float32 || info.type == DataType::float64;
  const bool is_wild = info.name.starts_with("wild");
  std::vector<double> values(static_cast<size_t>(info.shape.count()));
  for (double& value : values) {
    const auto bits = static_cast<uint32_t>(random());
    const auto choice = static_cast<uint32_t>(random());
    value = is_float || is_wild ? std::ldexp(static_cast<int32_t>(bits), -30) : bits % 4;
    if (!is_wild) continue;
    value = choice % 8 == 0 ? kSpecial[bits % std::size(kSpecial)]
                            : std::ldexp(value, static_cast<int>(choice / 8 % 24) - (is_float ? 12 : 0));
  }
  Input input = {info.type, info.shape, Bytes(byte_size(info.type, info.shape.count()))};
  convert(values.data(), DataType::float64, input.elements.data(), info.type, info.shape.count());
  return input;
}

/// The bits of infinity, or 0 for a type that has none. Every larger magnitude is a NaN.
uint64_t infinity_of(DataType type) {
  switch (type) {
    case DataType::float16: return 0x7c00;
    case DataType::bfloat16: return 0x7f80;
    case DataType::float32: return 0x7f800000;
    case DataType::float64: return 0x7ff0000000000000;
    default: return 0;
  }
}

uint64_t absorbed(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

uint64_t absorbed(uint64_t hash, const TensorView& tensor) {
  for (const int64_t size : tensor.shape) hash = absorbed(hash, static_cast<uint64_t>(size));
  const size_t width = byte_size(tensor.type, 1);
  const size_t size = tensor.bytes();
  const uint64_t infinity = infinity_of(tensor.type);
  const uint64_t magnitude = (uint64_t{1} << (8 * width - 1)) - 1;
  for (size_t at = 0; at < size; at += width) {
    uint64_t element = 0;
    std::memcpy(&element, static_cast<const std::byte*>(tensor.data) + at, width);
    hash = absorbed(hash, infinity && (element & magnitude) > infinity ? magnitude : element);
  }
  return hash;
}

Status run(Worker& worker, const Budget& budget) {
  if (budget.nanoseconds == 0 && budget.work == 0) return worker.run();
  if (const Status status = worker.start(); !status) return status;
  while (true) {
    const Result<Progress> progress = worker.step(budget);
    if (!progress || progress->done) return progress.status();
  }
}

}  // namespace

Bytes read_bytes(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file || std::fseek(file.get(), 0, SEEK_END) != 0) return {};
  Bytes contents(static_cast<size_t>(std::ftell(file.get())));
  if (std::fseek(file.get(), 0, SEEK_SET) != 0) return {};
  contents.resize(std::fread(contents.data(), 1, contents.size(), file.get()));
  return contents;
}

bool write_bytes(const std::string& path, std::span<const std::byte> contents) {
  const File file(std::fopen(path.c_str(), "wb"));
  return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

Bytes serialize(const std::vector<Input>& inputs) {
  Bytes bytes;
  append(bytes, std::ssize(inputs));
  for (const Input& input : inputs) {
    append(bytes, static_cast<int64_t>(input.type));
    append(bytes, input.shape.rank());
    for (const int64_t size : input.shape) append(bytes, size);
    bytes.insert(bytes.end(), input.elements.begin(), input.elements.end());
  }
  return bytes;
}

std::vector<Input> inputs_of_case(const std::string& path_without_extension, const Model& model) {
  if (const Bytes stored = read_bytes(path_without_extension + ".inputs"); !stored.empty()) return deserialize(stored);
  std::mt19937 random;
  std::vector<Input> inputs;
  // State that grows comes behind the other inputs, and starts empty.
  for (int i = 0; i < model.input_count() && model.input(i).shape.count() >= 0; ++i) {
    inputs.push_back(made_up(model.input(i), random));
  }
  return inputs;
}

bool holds_denormals(const Input& input) {
  if (input.type != DataType::float32 && input.type != DataType::float64) return false;
  const size_t width = byte_size(input.type, 1);
  for (size_t at = 0; at < input.elements.size(); at += width) {
    uint64_t element = 0;
    std::memcpy(&element, &input.elements[at], width);
    if ((element & infinity_of(input.type)) == 0 && element << (65 - 8 * width) != 0) return true;
  }
  return false;
}

Result<uint64_t> hash_of_results(Worker& worker, const Model& model, const std::vector<Input>& inputs,
                                 const Budget& budget) {
  int index = 0;
  for (const Input& input : inputs) {
    if (const Status status = worker.set_input(index++, {input.elements.data(), input.type, input.shape}); !status)
      return status;
  }
  // Only state and random draws make a second run differ.
  bool repeats = model.state_count() > 0;
  for (int i = 0; i < model.layer_count(); ++i) repeats |= model.layer(i).type == "Random";
  uint64_t hash = 1;
  for (int round = 0; round <= repeats; ++round) {
    if (const Status status = run(worker, budget); !status) return status;
    for (int i = 0; i < model.output_count(); ++i) hash = absorbed(hash, worker.output(i));
  }
  return hash;
}

int family_of(Isa isa) { return isa == Isa::avx2 || isa == Isa::avx512 || isa == Isa::neon; }

std::vector<Isa> available_sets() {
  std::vector<Isa> sets;
  for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::sse4_2, Isa::neon, Isa::wasm, Isa::neon_unfused}) {
    if (isa_available(isa)) sets.push_back(isa);
  }
  return sets;
}

#define HEADER "arithmetic versions: unfused %" PRIu32 ", fused %" PRIu32 "; imported with fused kernels: %d\n"

Hashes read_hashes(const std::string& folder) {
  Hashes hashes;
  const File file(std::fopen((folder + "/hashes.txt").c_str(), "r"));
  if (!file || std::fscanf(file.get(), HEADER, hashes.versions, hashes.versions + 1, &hashes.family_of_imports) != 3)
    return hashes;
  char name[256];
  uint64_t unfused = 0;
  uint64_t fused = 0;
  while (std::fscanf(file.get(), "%" SCNx64 " %" SCNx64 " %255s", &unfused, &fused, name) == 3)
    hashes.cases.push_back({name, {unfused, fused}});
  return hashes;
}

bool write_hashes(const std::string& folder, const Hashes& hashes) {
  const File file(std::fopen((folder + "/hashes.txt").c_str(), "w"));
  if (!file) return false;
  std::fprintf(file.get(), HEADER, hashes.versions[0], hashes.versions[1], hashes.family_of_imports);
  for (const Hashes::Case& one : hashes.cases)
    std::fprintf(file.get(), "%016" PRIx64 " %016" PRIx64 " %s\n", one.results[0], one.results[1], one.name.c_str());
  return std::fflush(file.get()) == 0;
}

}  // namespace sennet::test
