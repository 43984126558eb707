#include <doctest/doctest.h>

#include <cmath>

#include "sennet_onnx.pb.h"
#include "support/models.h"

// The operators of ai.onnx.ml but the trees. Expected values follow from the specification, unless a comment says more.
namespace sennet::test {
namespace {

Onnx classic(const Tensor& x, const std::string& outputs, const std::string& node) {
  Onnx onnx;
  onnx.input("x", x.shape, x.type).outputs(outputs).nodes(outputs + " = ai.onnx.ml." + node);
  return onnx;
}

std::string misses(const std::string& node, const Tensor& x, const Tensors& expected, Tolerance tolerance = {}) {
  return difference(run(imported(classic(x, expected.size() == 1 ? "y" : "y, z", node)), {x}), expected, tolerance);
}

Tensor float64_row(const std::vector<double>& values) { return Tensor({values.data(), {1, std::ssize(values)}}); }

TEST_CASE("classic: features") {
  const Tensor x = floats({2, 2}, {3, -4, 0, 0});
  CHECK(misses("Scaler<offset=[1.0,2], scale=[0.5]>(x)", x, {floats({2, 2}, {1, -3, -0.5f, -1})}) == "");
  CHECK(misses("Normalizer(x)", x, {floats({2, 2}, {1, -4 / 3.0f, 0, 0})}) == "");
  CHECK(misses(R"(Normalizer<norm="L1">(x))", x, {floats({2, 2}, {3 / 7.0f, -4 / 7.0f, 0, 0})}) == "");
  CHECK(misses(R"(Normalizer<norm="L2">(x))", x, {floats({2, 2}, {0.6f, -0.8f, 0, 0})}) == "");
  CHECK(misses("Binarizer<threshold=-0.5>(x)", x.cast(DataType::int64), {ints({2, 2}, {1, 0, 1, 1})}) == "");
  CHECK(misses("Imputer<imputed_value_floats=[7.0,8]>(x)", x, {floats({2, 2}, {3, -4, 7, 8})}) == "");
  CHECK(misses("Imputer<imputed_value_floats=[7.0], replaced_value_float=nan>(x)", floats({2}, {NAN, 0}),
               {floats({2}, {7, 0})}) == "");
  CHECK(misses("Imputer<imputed_value_int64s=[7], replaced_value_int64=-1>(x)", ints({2}, {0, -1}),
               {ints({2}, {0, 7})}) == "");
  CHECK(misses("ArrayFeatureExtractor(x, [1,1,0])", floats({2}, {5, 6}), {floats({1, 3}, {6, 6, 5})}) == "");
  CHECK(misses("FeatureVectorizer<inputdimensions=[3,1]>(x, x)", x, {floats({2, 4}, {3, -4, 0, 3, 0, 0, 0, 0})}) == "");
}

TEST_CASE("classic: encoders") {
  const Tensor x = floats({3}, {2.5f, NAN, 0});
  CHECK(misses("OneHotEncoder<cats_int64s=[0,2]>(x)", x, {floats({3, 2}, {0, 1, 0, 0, 1, 0})}) == "");
  CHECK_THROWS_WITH(misses("OneHotEncoder<cats_int64s=[0,2], zeros=0>(x)", x, {x}), doctest::Contains("a category"));
  CHECK(misses("LabelEncoder<keys_floats=[nan,2.5,-1,2.5], values_int64s=[5,6,7,8]>(x)", x, {ints({3}, {8, 5, -1})}) ==
        "");
  CHECK(misses("LabelEncoder<keys_tensor=int32[1]{4}, values_tensor=float[1]{2}, default_tensor=float[1]{9}>(x)",
               ints({3}, {3, 4, 5}).cast(DataType::int32), {floats({3}, {9, 2, 9})}) == "");
  CHECK(misses(R"(LabelEncoder<keys_int64s=[8,3], values_strings=["a","b"]>(x))", ints({3}, {3, 4, 8}),
               {ints({3}, {1, -1, 0})}) == "");
}

TEST_CASE("classic: linear models and their transforms") {
  const Tensor x = floats({1, 2}, {1, 2});
  const auto with = [](const std::string& transform) {
    return "LinearClassifier<coefficients=[0.0,0,0.5,0,0,0.25], intercepts=[0.0,0.25,-0.25], classlabels_ints=[7,3,5], "
           "post_transform=\"" +
           transform + "\">(x)";
  };
  const Tensor label = ints({1}, {3});
  CHECK(misses(with("NONE"), x, {label, floats({1, 3}, {0, 0.75f, 0.25f})}) == "");
  CHECK(misses(with("LOGISTIC"), x, {label, floats({1, 3}, {0.5f, 0.679179f, 0.562177f})}) == "");
  CHECK(misses(with("SOFTMAX"), x, {label, floats({1, 3}, {0.227220f, 0.481024f, 0.291756f})}) == "");
  CHECK(misses(with("SOFTMAX_ZERO"), x, {label, floats({1, 3}, {0, 0.622459f, 0.377541f})}) == "");
  CHECK(misses(with("PROBIT"), x, {label, floats({1, 3}, {-INFINITY, 0.67449f, -0.67449f})}, {.relative = 2e-3}) == "");
  CHECK(misses(R"(LinearClassifier<coefficients=[1.0,-1], classlabels_ints=[7,3], post_transform="LOGISTIC">(x))", x,
               {ints({1}, {7}), floats({1, 2}, {0.731059f, 0.268941f})}) == "");
  CHECK(misses("LinearRegressor<coefficients=[1.0,2,3,4], targets=2>(x)", floats({2}, {1, 2}),
               {floats({1, 2}, {5, 11})}) == "");
}

TEST_CASE("classic: float64 features that cancel keep their difference") {
  const Tensor x = float64_row({1e9 + 0.25, 1e9});
  CHECK(misses("LinearRegressor<coefficients=[2.0,-2]>(x)", x, {floats({1, 1}, {0.5f})}) == "");
  CHECK(misses("Scaler<offset=[1e9], scale=[4.0]>(x)", x, {floats({1, 2}, {1, 0})}) == "");
  CHECK(misses("Binarizer<threshold=1e9>(x)", x, {float64_row({1, 0})}) == "");
}

TEST_CASE("classic: each kernel of a support vector machine") {
  const auto with = [](const std::string& kernel, const std::string& vectors = "1.0,0,0,2") {
    return "SVMRegressor<n_supports=2, coefficients=[2.0,-1], rho=[0.5], kernel_params=[0.5,1,3], support_vectors=[" +
           vectors + "], kernel_type=\"" + kernel + "\">(x)";
  };
  const Tensor x = floats({1, 2}, {1, -0.5f});
  const auto sum = [](float first, float second) { return Tensors{floats({1, 1}, {2 * first - second + 0.5f})}; };
  CHECK(misses(with("LINEAR"), x, sum(1, -1)) == "");
  CHECK(misses(with("POLY"), x, sum(3.375f, 0.125f)) == "");
  CHECK(misses(with("SIGMOID"), x, sum(std::tanh(1.5f), std::tanh(0.5f))) == "");
  CHECK(misses(with("RBF"), x, sum(std::exp(-0.125f), std::exp(-3.625f))) == "");
  // Features that nobody has scaled.
  CHECK(misses(with("RBF", "5000.3,0,-7000,2"), floats({1, 2}, {5000.3f, 1}), sum(std::exp(-0.5f), 0)) == "");
  CHECK(misses("SVMRegressor<coefficients=[1.0,4], rho=[0.5], one_class=1>(x)", x, {floats({1, 1}, {-1})}) == "");
}

TEST_CASE("classic: many far support vectors, with large coefficients that cancel") {
  // Vector i lies at 100 i on every axis. The first two are alike, and only they and the last are near a row.
  constexpr int kVectors = 300;
  constexpr int kWidth = 64;
  std::string vectors = "0.0";
  std::string coefficients = "3e7,-3e7";
  for (int i = 1; i < kVectors * kWidth; ++i) vectors += "," + std::to_string(i < 2 * kWidth ? 0 : i / kWidth * 100);
  for (int i = 2; i < kVectors; ++i) coefficients += ",2";
  std::vector<float> rows(2 * size_t{kWidth}, 0.125f);
  std::fill_n(rows.begin(), kWidth, 100 * (kVectors - 1) + 0.125f);
  CHECK(misses("SVMRegressor<n_supports=300, kernel_type=\"RBF\", kernel_params=[1.0,0,0], rho=[0.5], coefficients=[" +
                   coefficients + "], support_vectors=[" + vectors + "]>(x)",
               floats({2, kWidth}, rows), {floats({2, 1}, {0.5f + 2 * std::exp(-1.0f), 0.5f})}) == "");
}

TEST_CASE("classic: the classes of a support vector machine vote in pairs") {
  CHECK(misses("SVMClassifier<vectors_per_class=[1,1,1], support_vectors=[1.0,2,3], coefficients=[1.0,-2,-3,4,5,-6], "
               "rho=[0.5,0,9], classlabels_ints=[4,5,6]>(x)",
               floats({2, 1}, {1, -1}), {ints({2}, {5, 4}), floats({2, 3}, {-2.5f, -5, 1, 3.5f, 5, 17})}) == "");
  CHECK(misses("SVMClassifier<vectors_per_class=[1,1], support_vectors=[1.0,2], coefficients=[1.0,-2], rho=[0.5], "
               "classlabels_ints=[4,5]>(x)",
               floats({2, 1}, {1, -1}), {ints({2}, {5, 4}), floats({2, 2}, {2.5f, -2.5f, -3.5f, 3.5f})}) == "");
}

TEST_CASE("classic: a ZipMap and string labels give tensors, with the labels in the metadata") {
  Onnx onnx(R"((float[N,2] x) => (label, chances, picked) {
    best, scores = ai.onnx.ml.LinearClassifier<coefficients=[1.0,0,0,1], classlabels_strings=["cat","dog"]>(x)
    label = Cast<to=8>(Identity(best))
    chances = ai.onnx.ml.ZipMap<classlabels_int64s=[-1,7]>(scores)
    picked = Reshape(ai.onnx.ml.ArrayFeatureExtractor(classes, ArgMin<axis=1>(x)), [-1])
  })");
  proto::Tensor& classes = *onnx.proto().mutable_graph()->add_initializer();
  classes.set_name("classes");
  classes.set_data_type(8);
  classes.add_dims(2);
  for (const char* name : {"low, left", "high"}) classes.add_string_data(name);
  // Exporters may list no opset but that of ai.onnx.ml.
  onnx.proto().mutable_opset_import()->DeleteSubrange(0, 1);

  const Model model = imported(onnx);
  const Tensor x = floats({2, 2}, {1, 2, 4, 3});
  CHECK(difference(run(model, {x}), {ints({2}, {1, 0}), x, ints({2}, {0, 1})}) == "");
  CHECK(model.find_metadata("labels.label") == "cat\ndog");
  CHECK(model.find_metadata("labels.chances") == "-1\n7");
  CHECK(model.find_metadata("labels.picked") == "low, left\nhigh");
  REQUIRE(model.warning_count() == 1);
  CHECK(model.warning(0).find("indices") != std::string_view::npos);
  // An index is not the number that a string spells.
  CHECK(mentions(try_import(onnx.nodes("number = Cast<to=7>(label)").outputs("number")).status(), "it reads strings"));
}

TEST_CASE("classic: lists that do not fit are errors") {
  const auto fails = [](const std::string& node, const char* text) {
    return mentions(try_import(classic(floats({1, 2}, {0}), "y", node)).status(), text);
  };
  CHECK(fails("LinearRegressor<coefficients=[1.0,2,3], targets=2>(x)", "do not fit 2 outputs"));
  CHECK(fails("Scaler<offset=[1.0,2,3]>(x)", "found 3 numbers for 2 features"));
  CHECK(
      fails("SVMRegressor<n_supports=2, coefficients=[1.0,2], rho=[0.0], support_vectors=[1.0,2,3]>(x)", "do not fit"));
  CHECK(fails("ZipMap<classlabels_int64s=[1,2,3]>(x)", "found 2 scores for 3 labels"));
  CHECK(fails("DictVectorizer(x)", "maps and strings"));
}

}  // namespace
}  // namespace sennet::test
