#include <doctest/doctest.h>

#include <complex>
#include <numbers>

#include "support/models.h"

namespace sennet::test {
namespace {

/// The definition, in double, of x [lines, n, 1 or 2].
Tensor direct_dft(const Tensor& x, bool inverse = false) {
  const int64_t lines = x.shape[0];
  const int64_t n = x.shape[1];
  const int64_t parts = x.shape[2];
  const std::vector<double> values = x.values<double>();
  std::vector<std::complex<double>> roots;
  for (int64_t i = 0; i < n; ++i)
    roots.push_back(std::polar(inverse ? 1.0 / n : 1.0, (inverse ? 2 : -2) * std::numbers::pi * i / n));
  std::vector<float> y;
  for (int64_t bin = 0; bin < lines * n; ++bin) {
    std::complex<double> sum;
    for (int64_t i = 0; i < n; ++i) {
      const double* sample = &values[(bin / n * n + i) * parts];
      sum += std::complex(sample[0], parts == 2 ? sample[1] : 0) * roots[bin * i % n];
    }
    y.insert(y.end(), {static_cast<float>(sum.real()), static_cast<float>(sum.imag())});
  }
  return floats({lines, n, 2}, y);
}

TEST_CASE("DFT matches the direct sum at powers of two, mixed radices and primes") {
  const Model model = imported(Onnx("(float[B,N,P] x) => (y, z) { y = DFT(x) z = DFT<inverse=1>(x) }"));
  for (const int64_t n : {1, 2, 3, 4, 8, 13, 17, 30, 34, 49, 97, 143, 256, 400, 509, 512, 1001}) {
    for (const int64_t parts : {1, 2}) {
      CAPTURE(n);
      CAPTURE(parts);
      const Tensor x = random_tensor({2, n, parts}, n);
      const Tensors y = run(model, {x});
      CHECK(difference(y[0], direct_dft(x), {0, 1e-6 * std::sqrt(n)}) == "");
      CHECK(difference(y[1], direct_dft(x, true), {0, 1e-6 / std::sqrt(n)}) == "");
    }
  }
}

TEST_CASE("a one-sided DFT and its inverse give a real signal back, at even and odd lengths") {
  const Model model = imported(Onnx(R"((float[B,N,3,1] x, int64[] length, int64[] axis) => (y) {
    y = DFT<onesided=1, inverse=1>(DFT<onesided=1>(x, _, axis), length, axis)
  })",
                                    20));
  for (const int64_t n : {1, 2, 7, 16, 19}) {
    CAPTURE(n);
    const Tensor x = random_tensor({2, n, 3, 1}, n);
    CHECK(difference(run(model, {x, ints({}, {n}), ints({}, {-3})})[0], x) == "");
  }
  CHECK_THROWS(run(model, {random_tensor({2, 4, 3, 1}, 0), ints({}, {4}), ints({}, {-1})}));
}

TEST_CASE("dft_length cuts a signal or fills it with zeros") {
  const Tensors y =
      run(imported(Onnx("(float[1,3,1] x) => (y, z) { y = DFT(x, 2) z = DFT(x, 5) }")), {floats({1, 3, 1}, {1, 2, 4})});
  CHECK(difference(y[0], direct_dft(floats({1, 2, 1}, {1, 2}))) == "");
  CHECK(difference(y[1], direct_dft(floats({1, 5, 1}, {1, 2, 4, 0, 0}))) == "");
}

TEST_CASE("STFT transforms each whole frame under its window") {
  constexpr int64_t kLength = 12;
  constexpr int64_t kSamples = 43;
  const Tensor signal = random_tensor({1, kSamples, 1}, 1);
  const Tensor window = random_tensor({kLength}, 2);
  const std::vector<float> x = signal.values();
  const std::vector<float> weights = window.values();
  for (const int64_t step : {1, 4, 5, 18}) {
    CAPTURE(step);
    std::vector<float> frames;
    for (int64_t start = 0; start + kLength <= kSamples; start += step) {
      for (int64_t i = 0; i < kLength; ++i) frames.push_back(x[start + i] * weights[i]);
    }
    Tensor expected = direct_dft(floats({std::ssize(frames) / kLength, kLength, 1}, frames));
    expected.shape = {1, expected.shape[0], kLength, 2};
    Onnx onnx("(float[B,N,1] x) => (y) { y = STFT<onesided=0>(x, step, window) }");
    const Model model = imported(onnx.constant("step", ints({}, {step})).constant("window", window));
    CHECK(difference(run(model, {signal})[0], expected) == "");
    CHECK(run(model, {random_tensor({1, kLength - 1, 1}, 3)})[0].shape == Shape{1, 0, kLength, 2});
  }
}

TEST_CASE("MelWeightMatrix is the same baked and computed") {
  const Model model = imported(Onnx(R"((float[] low) => (baked, computed) {
    baked = MelWeightMatrix(40, 512, 16000, 20.0, 7600.0)
    computed = MelWeightMatrix(40, 512, 16000, low, 7600.0)
  })"));
  const Tensors y = run(model, {floats({}, {20})});
  CHECK(y[0].shape == Shape{257, 40});
  CHECK(difference(y[0], y[1]) == "");
}

TEST_CASE("malformed signal nodes are errors") {
  for (const std::string node :
       {"DFT<axis=2>(x)", "DFT<axis=-4>(x)", "DFT(x, 0)", "DFT(x, [4,4])", "DFT(float[1,4,3]{0})", "STFT(x, 0, _, 4)",
        "STFT(x, 1, float[3]{1}, 4)", "STFT(x)", "HannWindow(-1)", "MelWeightMatrix(8, 16, 0, 0.0, 100.0)"}) {
    CAPTURE(node);
    CHECK_FALSE(try_import(Onnx("(float[1,8,1] x) => (y) { y = " + node + "}")).ok());
  }
}

}  // namespace
}  // namespace sennet::test
