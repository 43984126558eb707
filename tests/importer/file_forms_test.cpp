#include <doctest/doctest.h>

#include <filesystem>

#include "sennet_onnx.pb.h"
#include "support/files.h"
#include "support/models.h"

namespace sennet::test {
namespace {

/// y = x + w, where the caller fills in the elements of w.
proto::Tensor& add_weights(Onnx& onnx) {
  proto::Tensor& w = *onnx.proto().mutable_graph()->add_initializer();
  w.set_name("w");
  w.set_data_type(1);
  w.add_dims(3);
  return w;
}

Onnx external_model(const std::string& location) {
  Onnx onnx("(float[3] x) => (y) { y = Add(x, w) }");
  proto::Tensor& w = add_weights(onnx);
  w.set_data_location(1);
  for (const auto& [key, value] :
       {std::pair<std::string, std::string>{"location", location}, {"offset", "4"}, {"length", "12"}}) {
    w.add_external_data()->set_key(key);
    w.mutable_external_data()->rbegin()->set_value(value);
  }
  return onnx;
}

Tensor plus_one(const Model& model) { return run(model, {floats({3}, {1})})[0]; }

TEST_CASE("weights come from a file beside the model, or from a callback") {
  const TemporaryFolder folder;
  Tensor file = floats({4}, {9, 1, 2, 3});
  write_file(folder.path("model.onnx"), external_model("w.data").bytes());
  CHECK(mentions(import_onnx(folder.path("model.onnx").c_str()).status(), "'w.data'"));
  write_file(folder.path("w.data"), std::span(file.bytes).first(12));
  CHECK(mentions(import_onnx(folder.path("model.onnx").c_str()).status(), "too short"));
  write_file(folder.path("w.data"), file.bytes);
  CHECK(plus_one(must(import_onnx(folder.path("model.onnx").c_str()))) == floats({3}, {2, 3, 4}));

  const auto read = [](void* user, const char* location, std::span<const std::byte>* contents) {
    *contents = static_cast<Tensor*>(user)->bytes;
    return std::string_view(location) == "w.data";
  };
  CHECK(plus_one(imported(external_model("w.data"), {.external_data = {read, &file}})) == floats({3}, {2, 3, 4}));
  CHECK(mentions(try_import(external_model("w.data")).status(), "external_data"));
}

TEST_CASE("weights never come from outside the model's folder") {
  const TemporaryFolder folder;
  write_file(folder.path("outside"), floats({4}, {0}).bytes);
  std::filesystem::create_directory(folder.path("mod"));
  std::vector<std::string> locations = {"../outside", folder.path("outside")};
#ifndef _WIN32  // There a link takes a privilege.
  std::filesystem::create_symlink(folder.path("outside"), folder.path("mod/link"));
  locations.emplace_back("link");
#endif
  for (const std::string& location : locations) {
    write_file(folder.path("mod/model.onnx"), external_model(location).bytes());
    CHECK_MESSAGE(mentions(import_onnx(folder.path("mod/model.onnx").c_str()).status(), "the model's folder"),
                  location);
    const Result<Model> followed = import_onnx(folder.path("mod/model.onnx").c_str(), {.follow_links = true});
    CHECK_MESSAGE(followed.ok() == (location == "link"), location);
  }
}

TEST_CASE("elements may lie in a typed field, or be sparse") {
  Onnx typed("(float[3] x) => (y) { y = Add(x, w) }");
  Onnx sparse(typed);
  proto::Tensor& w = add_weights(typed);
  for (const float value : {0.0f, 0.0f}) w.add_float_data(value);
  CHECK(mentions(try_import(typed).status(), "found 8 bytes of data, expected 12"));
  w.add_float_data(5);
  CHECK(plus_one(imported(typed)) == floats({3}, {1, 1, 6}));

  proto::SparseTensor& s = *sparse.proto().mutable_graph()->add_sparse_initializer();
  s.add_dims(3);
  s.mutable_values()->set_name("w");
  s.mutable_values()->set_data_type(1);
  s.mutable_values()->add_dims(1);
  s.mutable_values()->add_float_data(5);
  s.mutable_indices()->set_data_type(7);
  s.mutable_indices()->add_dims(1);
  s.mutable_indices()->add_int64_data(2);
  CHECK(plus_one(imported(sparse)) == floats({3}, {1, 1, 6}));
}

TEST_CASE("a model's own function takes attributes from its call, and may not call itself") {
  const auto with_function = [](const char* body) {
    Onnx onnx("(float[3] x) => (y) { y = mine.Leak(mine.Leak<slope=0.5>(Neg(x))) }");
    Onnx inner(body);
    proto::Function& f = *onnx.proto().add_functions();
    f.set_domain("mine");
    f.set_name("Leak");
    f.add_input("a");
    f.add_output("b");
    *f.mutable_node() = inner.proto().graph().node();
    f.mutable_node(0)->mutable_attribute(0)->set_ref_attr_name("slope");
    f.add_attribute_defaults()->set_name("slope");
    f.mutable_attribute_defaults(0)->set_f(4);
    return try_import(onnx);
  };
  CHECK(plus_one(must(with_function("() => () { b = LeakyRelu<alpha=0.0>(a) }"))) == floats({3}, {-2}));
  CHECK(mentions(with_function("() => () { b = mine.Leak<slope=0.0>(a) }").status(), "'Leak' calls itself"));
}

TEST_CASE("a Gemm takes what is left of a squeezed batch of 1") {
  const Model model = imported(Onnx("(float[N,2,1] x) => (y) { y = Gemm(Squeeze(x), float[2,1]{1,10}) }"));
  CHECK(run(model, {floats({1, 2, 1}, {1, 2})})[0] == floats({1, 1}, {21}));
  CHECK(run(model, {floats({2, 2, 1}, {1, 2, 3, 4})})[0] == floats({2, 1}, {21, 43}));
}

TEST_CASE("what ONNX Runtime's optimizer leaves in a transformer is read") {
  const Model model = imported(Onnx(R"((float[2,2] x) => (y, z) {
    y = com.microsoft.FusedMatMul<transA=1, alpha=0.5>(x, x)
    z = com.microsoft.SkipLayerNormalization(x, x, [2.0, 3.0], [10.0, 20.0]) })"));
  CHECK(difference(run(model, {floats({2, 2}, {1, 2, 3, 4})}),
                   {floats({2, 2}, {5, 7, 7, 10}), floats({2, 2}, {8, 23, 8, 23})}) == "");
}

TEST_CASE("a graph that is no graph is refused by name") {
  CHECK(mentions(try_import(Onnx("(float[1] x) => (y) { a = Neg(y) y = Add(a, x) }")).status(), "cycle"));
  CHECK(mentions(try_import(Onnx("(float[1] x) => (y) { y = Neg(x) y = Abs(x) }")).status(), "'y' is produced twice"));
  CHECK(mentions(try_import(Onnx("(float[1] x) => (y) { y = Add(x, ghost) }")).status(), "'ghost'"));
  CHECK(mentions(try_import(Onnx("(float[1] x) => (y) { y = Cast<to=8>(x) }")).status(), "string"));
}

TEST_CASE("tensors of rank 8 work, and one more axis is refused") {
  const Model model = imported(Onnx("(float[1,2,1,1,1,1,1,3] x) => (y) { y = Transpose(x) }"));
  CHECK(run(model, {floats({1, 2, 1, 1, 1, 1, 1, 3}, {1, 2, 3, 4, 5, 6})})[0] ==
        floats({3, 1, 1, 1, 1, 1, 2, 1}, {1, 4, 2, 5, 3, 6}));
  CHECK(mentions(try_import(Onnx("(float[1,2,1,1,1,1,1,3] x) => (y) { y = Unsqueeze(x, [0]) }")).status(), "8 axes"));
}

}  // namespace
}  // namespace sennet::test
