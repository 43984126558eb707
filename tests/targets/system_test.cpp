// What the runtime asks of the operating system, through the API alone, so that it also runs against a DLL.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "host.h"
#include "recording.h"
#include "sennet/sennet.h"

#ifdef _WIN32
#include <filesystem>
#endif

namespace sennet::test {
namespace {

constexpr const char* kCase = PINNED "/matmul";

bool mentions(const Status& status, const char* text) {
  return std::string(status.message()).find(text) != std::string::npos;
}

/// A model, and how to tell that a worker computes it as a plain one does.
struct Fixture {
  Bytes asset = read_bytes(std::string(kCase) + ".sennet");
  Model model = *Model::copy(asset, {kHostAllocator});
  std::vector<Input> inputs = inputs_of_case(kCase, model);

  Result<uint64_t> result(const WorkerOptions& options, const Budget& budget = {}) const {
    Result<Worker> worker = Worker::create(model, options);
    return worker ? hash_of_results(*worker, model, inputs, budget) : worker.status();
  }
  bool is_right(const Result<uint64_t>& hash) const { return hash && *hash == *result({kHostAllocator}); }
};

TEST_CASE_FIXTURE(Fixture, "the host's memory, jobs and clock are enough") {
  Scheduler jobs(kImmediateJobs);
  CHECK(is_right(
      result({.allocator = kHostAllocator, .jobs = &jobs, .clock = kHostClock}, std::chrono::microseconds(5))));
  CHECK(is_right(result({.allocator = kHostAllocator}, Budget::of_work(10'000))));
}

TEST_CASE("an asset is borrowed from where an APK puts it, which is any multiple of 4 bytes") {
  const Hashes pinned = read_hashes(PINNED);
  REQUIRE(!pinned.cases.empty());
  for (const Hashes::Case& one : pinned.cases) {
    const std::string path = PINNED "/" + one.name;
    const Bytes asset = read_bytes(path + ".sennet");
    std::vector<uint64_t> archive(asset.size() / sizeof(uint64_t) + 2);
    std::byte* start = reinterpret_cast<std::byte*>(archive.data()) + 4;
    std::copy(asset.begin(), asset.end(), start);

    const Result<Model> model = Model::borrow({start, asset.size()}, {.check_hash = true});
    REQUIRE(model.ok());
    CHECK(model->bytes().data() == start);
    Result<Worker> worker = Worker::create(*model, {kHostAllocator});
    REQUIRE(worker.ok());
    const Result<uint64_t> hash = hash_of_results(*worker, *model, inputs_of_case(path, *model));
    CHECK((hash && *hash == one.results[family_of(worker->isa())]));
  }
}

TEST_CASE("the C API is there") { CHECK(std::string(sennet_version()) == version()); }

#if USES_SYSTEM

/// In the current folder, with letters that no single code page holds.
struct UnusualFile {
  std::string path = "modèle 模型 модель 🎮 " + std::to_string(std::random_device()()) + ".sennet";

#ifdef _WIN32
  bool remove() const { return std::filesystem::remove(std::u8string(path.begin(), path.end())); }
#else
  bool remove() const { return std::remove(path.c_str()) == 0; }
#endif
};

TEST_CASE_FIXTURE(Fixture, "a file with a name beyond ASCII is saved, replaced and loaded") {
  const UnusualFile file;
  CHECK(Model::copy(read_bytes(PINNED "/dense.sennet"))->save(file.path.c_str()).ok());
  CHECK(model.save(file.path.c_str()).ok());
  {
    const Result<Model> loaded = Model::load(file.path.c_str(), {.check_hash = true});
    CHECK(std::equal(asset.begin(), asset.end(), loaded->bytes().begin(), loaded->bytes().end()));
  }
  CHECK(file.remove());
}

TEST_CASE_FIXTURE(Fixture, "an asset is replaced while it is mapped, and the old model keeps its bytes") {
  const UnusualFile file;
  REQUIRE(model.save(file.path.c_str()).ok());
  const Bytes other = read_bytes(PINNED "/dense.sennet");
  const auto holds = [](const Result<Model>& loaded, const Bytes& bytes) {
    return loaded && std::equal(bytes.begin(), bytes.end(), loaded->bytes().begin(), loaded->bytes().end());
  };
  {
    const Result<Model> first = Model::load(file.path.c_str());
    CHECK(Model::copy(other)->save(file.path.c_str()).ok());
    const Result<Model> second = Model::load(file.path.c_str());
    CHECK(model.save(file.path.c_str()).ok());
    CHECK(holds(first, asset));
    CHECK(holds(second, other));
    CHECK(holds(Model::load(file.path.c_str()), asset));
  }
  // Windows keeps the old files under other names while they are mapped. The next save removes them.
  CHECK(model.save(file.path.c_str()).ok());
  for (const char* suffix : {".0.tmp", ".1.tmp", ".2.tmp"}) CHECK_FALSE(UnusualFile{file.path + suffix}.remove());
  CHECK(file.remove());
}

TEST_CASE_FIXTURE(Fixture, "a path that cannot be used is named, with the reason") {
  CHECK(mentions(Model::load("absent é.sennet").status(), "absent é.sennet: cannot read it: No such file"));
  CHECK(mentions(Model::load(PINNED).status(), "directory"));
  CHECK(mentions(model.save("absent/model.sennet"), "cannot write it: No such file"));
  CHECK(Model::load(std::string(5000, 'a').c_str()).status().code() == ErrorCode::io);
}

TEST_CASE_FIXTURE(Fixture, "the system's heap and clock are the default") {
  CHECK(is_right(result({}, std::chrono::microseconds(5))));
}

TEST_CASE_FIXTURE(Fixture, "a thread pool works where there are threads") {
  for (int round = 0; round < 20; ++round) {
    const Result<ThreadPool> pool = ThreadPool::create(4);
#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
    CHECK(pool.status().code() == ErrorCode::unsupported);
#else
    CHECK(pool.ok());
    CHECK(is_right(result({.jobs = pool->scheduler()})));
#endif
  }
}

#else

TEST_CASE_FIXTURE(Fixture, "what a closed platform lacks is refused by name") {
  CHECK(mentions(Model::load(PINNED "/dense.sennet").status(), "no files"));
  CHECK(mentions(model.save("model.sennet"), "no files"));
  CHECK(mentions(Model::copy(asset).status(), "needs an Allocator"));
  CHECK(mentions(result({}).status(), "needs an Allocator"));
  CHECK(mentions(result({kHostAllocator}, std::chrono::microseconds(5)).status(), "needs WorkerOptions::clock"));
  CHECK(ThreadPool::create(2, kHostAllocator).status().code() == ErrorCode::unsupported);
}

#endif

}  // namespace
}  // namespace sennet::test
