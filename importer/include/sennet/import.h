#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "sennet/custom_layer.h"
#include "sennet/model.h"

// Turns a model file into a Model. A game that ships baked assets needs neither this header nor its library.
namespace sennet {

enum class Severity : int32_t {
  detail = 0,   ///< What a pass did.
  warning = 1,  ///< Also kept in the Model.
  error = 2,
};

/// Called on the importing thread.
struct ImportObserver {
  /// Gets every error and warning, node by node. The returned Status has room only for the first few errors. It and
  /// the Model's warnings give one line, with a count, to those that differ only in the node's name.
  void (*message)(void* user, Severity severity, const char* text) = nullptr;
  /// `fraction` rises from 0 to 1. Return false to cancel the import.
  bool (*progress)(void* user, float fraction) = nullptr;
  void* user = nullptr;
};

/// Supplies weight files that a model refers to.
struct ExternalData {
  /// Sets `contents` to the whole file, which must stay valid until the import returns, or returns false. `location`
  /// comes from the model: it is relative and has no "..", but is otherwise untrusted.
  bool (*read)(void* user, const char* location, std::span<const std::byte>* contents) = nullptr;
  void* user = nullptr;
};

/// An entry of ImportOptions::shapes.
struct InputShape {
  std::string_view name;
  /// In the file's axis order. kDynamic leaves a size as the file has it.
  Shape shape;
};

/// Gives an input or an output another name in the Model.
struct Rename {
  std::string_view from;
  std::string_view to;
};

/// An output that a worker is to feed to an input in the next run.
struct StatePair {
  std::string_view output;
  std::string_view input;
};

/// How an asset stores the weights of matrix products, convolutions and embeddings. Arithmetic stays float32, and
/// equal bits across CPUs hold for each.
enum class WeightFormat : int32_t {
  float32 = 0,
  float16 = 1,  ///< Half the space, with 11 significant bits.
  int8 = 2,     ///< A quarter, in 255 steps up to the largest weight of each output channel.
  int4 = 3,     ///< About a seventh, in blocks of 4-bit weights with a scale each. Those that fit no blocks are int8.
};

/// Whether import makes a float model compute in 8-bit integers. That changes its results, but not the types of its
/// inputs and outputs.
enum class QuantizeMode : int32_t {
  none = 0,
  int8 = 1,     ///< Products and the layers between them, with ranges that come from samples.
  dynamic = 2,  ///< Large Dense layers, whose inputs get their range in each run. It is one range for the whole batch.
};

/// The inputs of one run, as a worker of the imported Model takes them: with the names after `renames`, and the axes
/// after `channels_last_io`. State and inputs with a default may be left out.
struct CalibrationSample {
  std::span<const NamedTensor> inputs;
  /// Only for errors. Without one, they give the sample's index.
  std::string_view name;
};

/// What quantizing loses on the samples. Its names are zero-terminated.
struct QuantizeReport {
  /// An output's distance from that of the float model. For integers, both figures are the share of the elements that
  /// differ. Both are at least 1 if the shapes differ in a sample.
  struct Output {
    std::string_view name;
    /// The largest error, as a share of the largest magnitude.
    double largest = 0;
    /// The root mean square of the errors, as a share of that of the values.
    double rms = 0;
  };
  /// A convolution or a matrix product.
  struct Layer {
    /// The ONNX nodes that it came from, separated by ", ".
    std::string_view name;
    /// The `rms` error of the outputs when it alone is quantized. 0 without samples, or if anything but `max_error`
    /// keeps it float32.
    double loss = 0;
    bool is_quantized = false;
  };
  /// Those that are not constant. Empty without samples.
  std::span<const Output> outputs;
  /// From the largest loss.
  std::span<const Layer> layers;
};

struct QuantizeOptions {
  QuantizeMode mode = QuantizeMode::none;
  /// Inputs like those that the game will give. `int8` and `max_error` need them. They run in order on one worker,
  /// which carries the model's state from each to the next.
  std::span<const CalibrationSample> samples;
  /// Names of ONNX nodes whose layers are not quantized.
  std::span<const std::string_view> keep_float;
  /// If above 0, the layers that lose most are not quantized, until no output's `largest` error exceeds it.
  double max_error = 0;
  /// Called once on the importing thread, with a report that is valid during the call. Asking for it takes a trial
  /// import and a few runs for each layer.
  void (*report)(void* user, const QuantizeReport& report) = nullptr;
  void* user = nullptr;
};

/// Past one of these, import fails with ErrorCode::limit_exceeded before it takes the memory or the time.
struct ImportLimits {
  /// Of the model and each of its weight files.
  uint64_t max_file_bytes = uint64_t{4} << 30;
  /// Counting each expansion of a function.
  int64_t max_nodes = 1'000'000;
  /// Of branches, loops and function calls inside each other. More than 64 counts as 64.
  int max_depth = 32;
  /// Of tensors, the asset and an estimate of the graph, at once.
  uint64_t max_memory = uint64_t{4} << 30;
  /// Of baking and of reading the graph and its constants, in units of about one multiply-add.
  int64_t max_bake_work = 200'000'000'000;
};

/// Names are those of the ONNX file, before `renames`. Nothing here is used after the import returns, but for
/// `allocator`, which frees the Model.
struct ImportOptions {
  /// For tensors and the asset. The graph's nodes and names come from the global heap.
  Allocator allocator;
  /// False leaves out fusion and the channels-last pass. Constants are still baked.
  bool optimize = true;
  /// Makes image inputs and outputs NHWC: those of rank 4 that the network itself treats as NCHW.
  bool channels_last_io = false;
  /// Leaves out what makes convolutions faster and their weights larger: Winograd, and zero taps in a ConvTranspose.
  bool prefer_size = false;
  /// Any but float32 rounds the weights, which changes the results.
  WeightFormat weights = WeightFormat::float32;
  /// Frees a first axis that the exporter fixed at 1, or fails with the node that prevents it.
  bool any_batch = false;
  /// Turns an error in a node into a warning and passes the node's first input through. The results are then wrong:
  /// this is for looking at a broken model.
  bool allow_unsupported = false;
  /// Pairs inputs and outputs that have the usual names of state, and gives a memory to each forward LSTM, GRU and RNN
  /// that starts from zeros. A language model's past and present become state that grows (see Worker::state_length).
  /// The batch is then 1 unless `shapes` pins another, and the present, "attention_mask", "position_ids" and
  /// "cache_position" leave the model's outputs and inputs, since they follow from the length.
  bool auto_state = false;

  /// Pins free sizes of inputs.
  std::span<const InputShape> shapes;
  /// Turns inputs into constants. Elements are converted to the input's type, and a single one fills its shape.
  std::span<const NamedTensor> constants;
  /// Replaces the file's outputs, and drops the inputs that they do not need. May name inner values.
  std::span<const std::string_view> outputs;
  /// Of inputs and outputs.
  std::span<const Rename> renames;
  std::span<const StatePair> states;
  /// Operators that the host implements. Each worker needs them too.
  std::span<const CustomLayer> custom_layers;

  /// Without it, an import from a path reads weight files from the model's folder, and leaves it only by
  /// `follow_links`.
  ExternalData external_data;
  ImportObserver observer;
  ImportLimits limits;

  /// An input that also has an initializer is a constant, unless it is named here. It is then an input, at its place in
  /// the file's order, with the initializer as its default. `any_batch` frees it only if `states` names it.
  std::span<const std::string_view> keep_inputs;
  /// Lets symbolic links lead to weight files outside the model's folder, as in a model hub's cache. Only for a folder
  /// that you trust: a link can put any file that the process may read into the asset.
  bool follow_links = false;

  /// `weights` then applies to the layers that are not quantized.
  QuantizeOptions quantize;

  /// Computes the output "logits", or else the first, only for the last token: [batch, 1, vocabulary].
  bool last_logits = false;
};

/// Imports the file at a UTF-8 path. Any number of threads may import at once. The same file and options give the same
/// asset, byte for byte, on all CPUs of one arithmetic family (see Isa). A Barracuda .nn file is told by its
/// contents, and imports too.
SENNET_API Result<Model> import_onnx(const char* path, const ImportOptions& options = {});
/// Imports a file's contents, which are not needed after it returns.
SENNET_API Result<Model> import_onnx(std::span<const std::byte> contents, const ImportOptions& options = {});

}  // namespace sennet
