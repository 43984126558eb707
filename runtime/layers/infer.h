#pragma once

#include "core/dim.h"
#include "core/message.h"
#include "layers/layer.h"
#include "layers/params.h"
#include "sennet/custom_layer.h"

// Has the code around each call compiled for size. Shape rules and prepare functions are half of the layers' code, and
// run once for many runs.
#if defined(__GNUC__) || defined(__clang__)
#define SENNET_COLD __attribute__((cold))
#else
#define SENNET_COLD
#endif

// A layer's shape rule checks its inputs' shapes and sets those of its outputs. It is written once, with Dim, for the
// importer and the runtime. Whatever the layer's tiles rely on about shapes, its rule must require, since an asset may
// come from anywhere.
namespace sennet::runtime {

/// What a shape rule sees. The runtime answers with numbers and the importer with symbols.
///
/// After a failure the helpers return harmless values, so a rule may carry on to its end.
class Infer {
 public:
  explicit Infer(const Layer& subject) : layer(subject) {}

  const Layer& layer;
  std::span<const CustomLayer> custom_layers;

  /// The shape of an input that is not absent.
  virtual Dims in(int input) const = 0;
  virtual DataType type(int input) const = 0;
  /// The elements of an input that is read by_value, or null if the importer does not know them all.
  virtual const void* data(int input) const = 0;
  /// One element of an int64 input among those.
  virtual Dim element(int input, int64_t index) = 0;
  /// A new symbol. Only the importer gets here.
  virtual Dim unknown() = 0;

  /// An output that the rule leaves unset has an unknown rank.
  SENNET_COLD void set(int output, const Dims& shape);

  /// Keeps the first failure. Returns `holds`.
  template <class... Parts>
  bool require(bool holds, const char* format, const Parts&... parts) {
    if (!holds) fail(format, {Message::Part(parts)...});
    return holds;
  }
  bool failed() const { return !status_.ok(); }
  const Status& status() const { return status_; }

  /// The elements of a short int64 input. False if even their number is unknown.
  bool list(int input, Dims& elements);
  /// As `list` for axes, made non-negative and checked for repeats. An absent input gives the first `otherwise` axes.
  /// False if any is unknown.
  bool axes(int input, int rank, int otherwise, Dims& result);
  /// Requires an input to have exactly one element. Returns it if it is an int64 that is read by_value, or else 0.
  Dim scalar(int input);
  /// Made non-negative, and checked against `rank`.
  int axis(int64_t axis, int rank);
  /// The shape of an input whose rank must be from `low` to `high`. The messages know a `high` of `low`, 5 or kMaxRank.
  SENNET_COLD Dims in(int input, int low, int high);
  /// Requires two sizes to be equal, and returns the better known.
  Dim same(Dim a, Dim b, const char* what);
  void same(const Dims& a, const Dims& b, const char* what);
  /// As in NumPy.
  Dims broadcast(const Dims& a, const Dims& b);
  /// A new symbol for each axis.
  Dims unknown_sizes(int rank);
  /// Sets output 0, and checks that each operand of the program is one number, one row, or of the output's shape.
  void set_with_program(const Dims& shape);

 protected:
  ~Infer() = default;
  /// Takes a shape that `set` has checked.
  virtual void store(int output, const Dims& shape) = 0;

 private:
  SENNET_COLD void fail(const char* format, std::initializer_list<Message::Part> parts);

  Status status_;
};

/// The rule of layers that keep their input's shape.
void infer_same_shape(Infer& infer);
/// The rule of layers whose inputs all broadcast.
void infer_broadcast(Infer& infer);

}  // namespace sennet::runtime
