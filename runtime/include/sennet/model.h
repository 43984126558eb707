#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sennet/allocator.h"
#include "sennet/status.h"
#include "sennet/tensor.h"

#pragma push_macro("Status")
#undef Status

// An imported network, and what it tells about itself. import.h makes one, and worker.h runs it.
namespace sennet {

/// The alignment of an asset's first byte that gives full speed. Model::borrow needs at least 4.
inline constexpr size_t kAssetAlignment = 64;

enum class Layout : int32_t {
  as_exported = 0,    ///< The axes of the ONNX file.
  channels_last = 1,  ///< Import moved the file's second axis to the end.
};

/// An input or an output. Its strings live as long as the Model and are zero-terminated.
struct TensorInfo {
  std::string_view name;
  DataType type = DataType::undefined;
  /// False if even the rank is known only once there are inputs.
  bool has_shape = false;
  /// kDynamic stands for a free size.
  Shape shape;
  /// What the file calls a free size ("batch"), where it does.
  std::string_view size_names[kMaxRank];
  Layout layout = Layout::as_exported;
  /// Whether it belongs to a StateInfo, or to state that grows. A worker feeds such an input itself.
  bool is_state = false;
};

/// An output that a worker feeds to an input in the next run.
struct StateInfo {
  int input = 0;
  int output = 0;
  /// The axis that counts agents, or -1 if the state has none.
  int batch_axis = -1;
};

/// One step of the network as it runs. Its strings and ids point into the asset or the library.
struct LayerInfo {
  std::string_view type;
  /// The ONNX nodes that it came from, separated by ", ".
  std::string_view name;
  /// Of the constants that it computes with. One that several layers share counts for each.
  size_t weight_bytes = 0;
  /// True for arithmetic on shapes, which Worker::prepare evaluates and a run skips.
  bool shapes_only = false;
  /// Ids of the values that it reads and writes. 0 stands for an optional one that is absent.
  std::span<const uint32_t> inputs;
  std::span<const uint32_t> outputs;
};

struct MetadataEntry {
  std::string_view key;
  std::string_view value;
};

struct NamedTensor {
  std::string_view name;
  TensorView tensor;
};

struct LoadOptions {
  /// Used only by Model::copy.
  Allocator allocator;
  /// Also compare the content hash, which reads every weight. The structure is always checked.
  bool check_hash = false;
};

/// An imported network: a read-only view of one block of bytes, the asset. Any number of threads may use it at once.
/// It may be moved, assigned to or destroyed while workers use it: they keep the asset, and the last to end frees it.
/// Strings and tensors that it returns point into the asset. An index out of range gives an empty description.
class SENNET_API Model {
 public:
  /// Maps a .sennet file, whose path is UTF-8. The file must not be changed in place while the Model or a worker of it
  /// lives.
  static Result<Model> load(const char* path, const LoadOptions& options = {});
  /// Points into `asset`, which must stay unchanged while the Model or a worker of it lives. Allocates nothing.
  static Result<Model> borrow(std::span<const std::byte> asset, const LoadOptions& options = {});
  /// A temporary container would be gone before the Model is used, so it is copied instead.
  template <detail::TemporaryOwner Container>
    requires std::is_convertible_v<Container, std::span<const std::byte>>
  static Result<Model> borrow(Container&& asset, const LoadOptions& options = {}) {
    return copy(std::forward<Container>(asset), options);
  }
  /// Keeps a copy of `asset`, which may have any alignment.
  static Result<Model> copy(std::span<const std::byte> asset, const LoadOptions& options = {});
  /// Whether these bytes start as an asset does. Eight of them are enough.
  static bool is_asset(std::span<const std::byte> start);

  /// An empty model, which no worker accepts.
  Model() = default;
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// Writes the asset beside `path` and renames it, so that a failure leaves an existing file as it was.
  Status save(const char* path) const;
  std::span<const std::byte> bytes() const SENNET_POINTS_INSIDE { return bytes_; }
  /// Reads the whole asset and compares it with the hash in its header.
  Status check_hash() const;
  /// The hash in the header, which tells assets apart without reading them. 0 for an empty model.
  uint64_t content_hash() const;

  int input_count() const;
  int output_count() const;
  TensorInfo input(int index) const;
  TensorInfo output(int index) const;
  /// The index, or -1. TensorFlow's "name:0" is also found as "name".
  int find_input(std::string_view name) const;
  int find_output(std::string_view name) const;
  /// What a worker gives this input until the caller sets it, or an empty view if the input has no default.
  TensorView input_default(int index) const SENNET_POINTS_INSIDE;

  int state_count() const;
  /// Its input and output are -1 if the index is out of range.
  StateInfo state(int index) const;

  /// Outputs that never change, and named constants of up to 1 KB that no node reads.
  int constant_count() const;
  NamedTensor constant(int index) const SENNET_POINTS_INSIDE;
  /// An empty view if there is none of that name.
  TensorView find_constant(std::string_view name) const SENNET_POINTS_INSIDE;

  /// The file's metadata_props, and "onnx.producer", "onnx.opset" and "onnx.nodes".
  int metadata_count() const;
  MetadataEntry metadata(int index) const SENNET_POINTS_INSIDE;
  /// Empty if there is no such key.
  std::string_view find_metadata(std::string_view key) const SENNET_POINTS_INSIDE;

  /// What import had to say.
  int warning_count() const;
  std::string_view warning(int index) const SENNET_POINTS_INSIDE;

  /// For tools. Which layers a file turns into may change between releases.
  int layer_count() const;
  LayerInfo layer(int index) const;
  /// Of all constants in the asset, with the padding between them.
  size_t weight_bytes() const;
  /// The id that LayerInfo uses for an input or an output, or 0 if the index is out of range.
  uint32_t input_value(int index) const;
  uint32_t output_value(int index) const;

 private:
  friend struct ModelAccess;

  std::span<const std::byte> bytes_;
  Allocator owner_;  // Only `free` is used, and is null for borrowed bytes.
  // The list of all that own these bytes together.
  mutable const Model* previous_owner_ = nullptr;
  mutable const Model* next_owner_ = nullptr;
};

}  // namespace sennet

#pragma pop_macro("Status")
