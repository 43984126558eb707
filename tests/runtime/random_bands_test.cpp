#include <doctest/doctest.h>

#include <random>

#include "banded_model.h"

// Bands on graphs that nobody has chosen. Pass --rand-seed=N for other ones.
namespace sennet::test {
namespace {

/// Layers on images of kChannels channels and kWidth columns, each of which reads any earlier ones that fit.
class RandomImageGraph {
 public:
  explicit RandomImageGraph(uint32_t seed) : random_(seed) {
    images_.push_back({"x", 20 + below(40)});
    onnx.input("x", {1 + below(2), kChannels, images_[0].height, kWidth});
    for (int count = 2 + below(7); count > 0; --count) add_layer();
    onnx.outputs(images_.back().name);
    if (below(3) == 0) onnx.outputs(images_[1 + below(static_cast<int>(images_.size()) - 2)].name);
  }

  Onnx onnx;
  std::string text;

 private:
  static constexpr int kChannels = 16;
  static constexpr int kWidth = 12;

  struct Image {
    std::string name;
    int height;
  };

  int below(int count) { return static_cast<int>(random_() % static_cast<uint32_t>(count)); }
  static std::string list(std::initializer_list<int> numbers) {
    std::string result;
    for (const int number : numbers) result += (result.empty() ? '[' : ',') + std::to_string(number);
    return result + ']';
  }

  void add(const std::string& call, int height) {
    images_.push_back({'v' + std::to_string(images_.size()), height});
    const std::string statement = images_.back().name + " = " + call + '\n';
    text += statement;
    onnx.nodes(statement);
  }

  void add_window(const Image& image) {
    const int kind = below(4);
    const int taps = 1 + below(4);
    const int stride = image.height > 16 && below(3) == 0 ? 2 + below(2) : 1;
    const int dilation = kind == 3 ? 1 : 1 + below(2);
    const int reach = (taps - 1) * dilation + 1;
    const int before = below(taps);
    const int after = below(2) == 0 ? reach - 1 - before : below(taps);
    if (image.height < 2 * reach || (kind > 1 && after >= taps)) return add("Tanh(" + image.name + ')', image.height);

    std::string window = "strides=" + list({stride, 1}) + ", pads=" + list({before, 1, after, 1});
    window += ", kernel_shape=" + list({taps, 3}) + (dilation > 1 ? ", dilations=[2,1]" : "");
    const std::string calls[] = {
        "Conv<" + window + ">(" + image.name + ", random" + list({kChannels, kChannels, taps, 3}) + "{-0.2,0.2})",
        "Conv<group=16, " + window + ">(" + image.name + ", random" + list({kChannels, 1, taps, 3}) + ')',
        "MaxPool<" + window + ">(" + image.name + ')',
        "AveragePool<count_include_pad=1, " + window + ">(" + image.name + ')',
    };
    add(calls[kind], (image.height + before + after - reach) / stride + 1);
  }

  void add_layer() {
    const int count = static_cast<int>(images_.size());
    const Image image = images_[below(3) == 0 ? below(count) : count - 1];
    const Image other = images_[below(count)];
    const std::string both = image.name + ", " + (other.height == image.height ? other.name : image.name);
    switch (below(8)) {
      case 0: return add("Mul(" + both + ')', image.height);
      case 1: return add("Conv(Concat<axis=1>(" + both + "), random[16,32,1,1]{-0.2,0.2})", image.height);
      case 2: return add("Conv<pads=[1,1,1,1]>(" + image.name + ", random[16,16,3,3]{-0.2,0.2})", image.height);
      case 3: {
        const std::string wide = "DepthToSpace<blocksize=2>(Conv(" + image.name + ", random[64,16,1,1]{-0.2,0.2}))";
        return add("MaxPool<kernel_shape=[1,2], strides=[1,2]>(" + wide + ')', 2 * image.height);
      }
      case 4: {
        const std::string wide = "Conv(" + image.name + ", random[24,16,1,1]{-0.2,0.2})";
        return add("Sub(Slice(" + wide + ", [8], [24], [1]), " + image.name + ')', image.height);
      }
      default: return add_window(image);
    }
  }

  std::mt19937 random_;
  std::vector<Image> images_;
};

TEST_CASE("bands: random graphs give the bits of whole layers") {
  constexpr uint32_t kGraphs = 24;
  uint32_t banded_graphs = 0;
  for (uint32_t index = 0; index < kGraphs; ++index) {
    const RandomImageGraph graph(doctest::getContextOptions()->rand_seed * kGraphs + index);
    INFO(graph.text);
    const Model model = imported(graph.onnx);
    const Tensors inputs = random_inputs(model);
    BandedModel banded(model, inputs, 1 + index % 3 * 20);
    REQUIRE(banded.fault() == "none");
    CHECK(banded.run() == BandedModel(model, inputs, BandedModel::kWholeLayers).run());
    banded_graphs += banded.window_count() > 0;
  }
  CHECK(banded_graphs > kGraphs / 2);
}

}  // namespace
}  // namespace sennet::test
