#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>

#include "allocators.h"
#include "asset/format.h"
#include "networks.h"
#include "support/files.h"
#include "support/guarded_memory.h"

namespace sennet::test {
namespace {

using runtime::Header;
using Bytes = std::vector<std::byte>;

Bytes bytes_of(const Model& model) { return {model.bytes().begin(), model.bytes().end()}; }

Header header_of(const Model& model) {
  Header header;
  std::memcpy(&header, model.bytes().data(), sizeof header);
  return header;
}

TEST_CASE("asset: a model that is loaded, borrowed or copied gives the same bits") {
  const TemporaryFolder folder;
  const std::string path = folder.path("modèle.sennet");
  for (const auto& net : networks()) {
    INFO(net.name);
    const Tensors inputs = random_inputs(net.model);
    const Tensors expected = run(net.model, inputs);
    must(net.model.save(path.c_str()));
    CHECK(read_file(path) == bytes_of(net.model));
    CHECK(run(must(Model::load(path.c_str(), {.check_hash = true})), inputs) == expected);

    // Four bytes are the least alignment that it takes.
    GuardedMemory pack(net.model.bytes().size(), Guard::before, 4);
    pack.fill(net.model.bytes());
    pack.make_read_only();
    Model borrowed;
    CHECK(heap_calls_during([&] { borrowed = must(Model::borrow(pack.bytes(), {.check_hash = true})); }) == 0);
    CHECK(borrowed.bytes().data() == pack.data());
    CHECK(run(borrowed, inputs) == expected);

    GuardedMemory odd(net.model.bytes().size(), Guard::before, 3);
    odd.fill(net.model.bytes());
    CHECK(mentions(Model::borrow(odd.bytes()).status(), "not aligned"));
    WatchedAllocator allocator;
    CHECK(run(must(Model::copy(odd.bytes(), {allocator.hooks()})), inputs) == expected);
    CHECK(allocator.calls == 1);
  }
}

TEST_CASE("asset: a pack file may pad it") {
  Bytes padded = bytes_of(network("policy"));
  padded.resize(padded.size() + 100, std::byte{7});
  CHECK(must(Model::copy(padded, {.check_hash = true})).content_hash() == network("policy").content_hash());
}

TEST_CASE("asset: saving over a file that is in use leaves its model working") {
  const TemporaryFolder folder;
  const std::string path = folder.path("agent.sennet");
  must(network("vision").save(path.c_str()));
  const Model old = must(Model::load(path.c_str()));
  must(network("policy").save(path.c_str()));
  CHECK(old.check_hash().ok());
  CHECK(must(Model::load(path.c_str())).content_hash() == network("policy").content_hash());
}

TEST_CASE("asset: a file that is missing, empty or something else is named") {
  const TemporaryFolder folder;
  write_file(folder.path("empty"), {});
  write_file(folder.path("onnx"), networks()[0].onnx.bytes());
  const std::pair<const char*, ErrorCode> files[] = {{"missing", ErrorCode::io},
                                                     {"", ErrorCode::io},
                                                     {"empty", ErrorCode::invalid_model},
                                                     {"onnx", ErrorCode::invalid_model}};
  for (const auto& [name, code] : files) {
    const Status status = Model::load(folder.path(name).c_str()).status();
    CHECK(status.code() == code);
    CHECK(mentions(status, folder.path(name)));
  }
  CHECK(network("policy").save(folder.path("missing/agent.sennet").c_str()).code() == ErrorCode::io);
}

TEST_CASE("asset: every truncation is refused without reading past the end") {
  const std::span<const std::byte> whole = network("loop").bytes();
  for (size_t size = 0; size < whole.size(); ++size) {
    GuardedMemory cut(size, Guard::after, (8 - size % 8) % 8);
    cut.fill(whole.first(size));
    REQUIRE(Model::borrow(cut.bytes()).status().code() == ErrorCode::invalid_model);
  }
}

TEST_CASE("asset: one from a newer release says so") {
  const Model& model = network("policy");
  for (const uint64_t at : {uint64_t{offsetof(Header, version)}, header_of(model).tables[runtime::kLayers].offset}) {
    Bytes newer = bytes_of(model);
    newer[at + 1] = std::byte{1};
    const Status status = Model::copy(newer).status();
    CHECK(status.code() == ErrorCode::unsupported);
    CHECK((mentions(status, "update Sennet") || mentions(status, "newer Sennet")));
  }
}

TEST_CASE("asset: the hash finds a change to any byte") {
  Bytes bytes = bytes_of(network("loop"));
  for (size_t at = offsetof(Header, size); at < bytes.size(); ++at) {
    bytes[at] ^= std::byte{0x10};
    REQUIRE_MESSAGE(!Model::copy(bytes, {.check_hash = true}), "byte ", at);
    bytes[at] ^= std::byte{0x10};
  }
}

/// Whether a damaged asset loads and runs to its end. Errors are fine, as long as it touches only its own memory.
bool runs(std::span<const std::byte> asset, const Tensors& inputs) {
  const Result<Model> model = Model::borrow(asset);
  if (!model) return false;
  for (int i = 0; i < model->layer_count(); ++i) model->layer(i);
  Result<Worker> worker = Worker::create(*model, {.max_memory = 4 << 20, .max_loop_iterations = 100});
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!worker->set_input(i, inputs[i].view())) return false;
  }
  if (!worker->start() || !worker->step(Budget::of_work(100'000'000))->done) return false;
  return outputs_of(*worker, *model).size() == static_cast<size_t>(model->output_count());
}

TEST_CASE("asset: damage to any byte of its tables is refused or harmless") {
  for (const auto& net : networks()) {
    const Tensors inputs = random_inputs(net.model, 0, 1);
    const Header::Section weights = header_of(net.model).tables[runtime::kWeights];
    GuardedMemory asset(net.model.bytes().size(), Guard::after, (0 - net.model.bytes().size()) % 8);
    asset.fill(net.model.bytes());
    REQUIRE_MESSAGE(runs(asset.bytes(), inputs), net.name);
    int refused = 0;
    for (size_t at = 0; at < asset.bytes().size(); ++at) {
      if (at - weights.offset < weights.bytes) continue;
      for (const std::byte flip : {std::byte{1}, std::byte{6}, std::byte{0x80}}) {
        INFO(net.name, ", byte ", at, " ^ ", static_cast<int>(flip));
        asset.data()[at] ^= flip;
        refused += !runs(asset.bytes(), inputs);
        asset.data()[at] ^= flip;
      }
    }
    CHECK(refused > 0);
  }
}

}  // namespace
}  // namespace sennet::test
