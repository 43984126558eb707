#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/file.h"

namespace sennet::platform {
namespace {

const char* last_error() { return std::strerror(errno); }

const char* map_descriptor(int file, std::span<const std::byte>* contents) {
  struct stat status {};
  if (fstat(file, &status) != 0) return last_error();
  if (S_ISDIR(status.st_mode)) return "it is a directory, not a file";
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  if (static_cast<uint64_t>(status.st_size) > SIZE_MAX / 2) return "it is too large for this address space";
  const auto size = static_cast<size_t>(status.st_size);
  void* start = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return last_error();
  *contents = {static_cast<const std::byte*>(start), size};
  return nullptr;
}

const char* write_and_close(int file, std::span<const std::byte> contents) {
  const char* error = nullptr;
  while (!contents.empty() && !error) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written >= 0) {
      contents = contents.subspan(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  if (close(file) != 0 && !error) error = last_error();
  return error;
}

}  // namespace

const char* map_file(const char* path, std::span<const std::byte>* contents) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return last_error();
  const char* error = map_descriptor(file, contents);
  close(file);
  return error;
}

const char* map_file_within(const char* folder, const char* relative, std::span<const std::byte>* contents) {
  char root[PATH_MAX], joined[PATH_MAX], resolved[PATH_MAX];
  if (!realpath(folder, root)) return last_error();
  if (std::snprintf(joined, sizeof joined, "%s/%s", root, relative) >= PATH_MAX) return "the path is too long";
  if (!realpath(joined, resolved)) return last_error();
  const size_t length = std::strlen(root);
  const bool inside = length == 1 || (std::strncmp(root, resolved, length) == 0 && resolved[length] == '/');
  return inside ? map_file(resolved, contents) : "it leads out of the model's folder";
}

void unmap_file(std::span<const std::byte> contents) {
  if (!contents.empty()) munmap(const_cast<std::byte*>(contents.data()), contents.size());
}

void evict_mapped(std::span<const std::byte> part) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t lead = (page - reinterpret_cast<uintptr_t>(part.data()) % page) % page;
  if (part.size() < lead + page) return;
  madvise(const_cast<std::byte*>(part.data()) + lead, (part.size() - lead) / page * page, MADV_DONTNEED);
}

const char* replace_file(const char* path, std::span<const std::byte> contents) {
  struct stat status {};
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    // Renaming over a device such as /dev/null would destroy it.
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    return file < 0 ? last_error() : write_and_close(file, contents);
  }
  char temporary[PATH_MAX];
  int file = -1;
  for (int attempt = 0; file < 0; ++attempt) {
    if (std::snprintf(temporary, sizeof temporary, "%s.%d.tmp", path, attempt) >= PATH_MAX)
      return "the path is too long";
    file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST) return last_error();
  }
  const char* error = write_and_close(file, contents);
  if (!error && std::rename(temporary, path) != 0) error = last_error();
  if (error) unlink(temporary);
  return error;
}

}  // namespace sennet::platform
