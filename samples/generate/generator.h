// Generates tokens from a language model, a little in each frame. Copy it into a game: it needs only the runtime.
#pragma once

#include <sennet/worker.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <vector>

struct Sampling {
  /// 0 always takes the likeliest token. Above 1, unlikely ones come more often than the model says.
  float temperature = 0.8f;
  /// Only this many of the likeliest tokens can be drawn.
  int top_k = 40;
  uint64_t seed = 0;
};

/// Draws a token from logits, without allocating.
class TokenPicker {
 public:
  explicit TokenPicker(const Sampling& sampling)
      : temperature_(sampling.temperature),
        count_(sampling.temperature > 0 ? static_cast<size_t>(std::max(sampling.top_k, 1)) : 1),
        random_(sampling.seed) {
    best_.reserve(count_);
  }

  /// Empty if no logit is a number above minus infinity.
  std::optional<int64_t> pick(std::span<const float> logits) {
    keep_likeliest(logits);
    if (best_.empty()) return std::nullopt;
    if (best_.size() == 1) return best_.front().token;
    double total = 0;
    for (const Candidate& one : best_) total += weight(one);
    // The standard's distributions differ between libraries, so the fraction comes straight from 53 random bits.
    double rest = total * std::ldexp(static_cast<double>(random_() >> 11), -53);
    for (const Candidate& one : best_) {
      rest -= weight(one);
      if (rest < 0) return one.token;
    }
    return best_.front().token;
  }

 private:
  struct Candidate {
    float logit;
    int64_t token;
  };

  static bool is_likelier(const Candidate& a, const Candidate& b) {
    return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
  }

  /// Sorted from the likeliest. Until then it is a heap with the least likely on top, which most logits do not pass.
  void keep_likeliest(std::span<const float> logits) {
    best_.clear();
    float threshold = -INFINITY;
    for (size_t token = 0; token < logits.size(); ++token) {
      if (!(logits[token] > threshold)) continue;
      if (best_.size() == count_) {
        std::pop_heap(best_.begin(), best_.end(), is_likelier);
        best_.pop_back();
      }
      best_.push_back({logits[token], static_cast<int64_t>(token)});
      std::push_heap(best_.begin(), best_.end(), is_likelier);
      if (best_.size() == count_) threshold = best_.front().logit;
    }
    std::sort_heap(best_.begin(), best_.end(), is_likelier);
  }

  double weight(const Candidate& one) const { return std::exp(double{one.logit - best_.front().logit} / temperature_); }

  float temperature_;
  size_t count_;
  std::mt19937_64 random_;
  std::vector<Candidate> best_;
};

/// Drives a worker of a model that was imported with `auto_state`, and best with `last_logits` too. The worker's state
/// is the conversation so far, and the worker must outlive this.
class Generator {
 public:
  Generator(sennet::Worker& worker, const Sampling& sampling) : worker_(worker), picker_(sampling) {}

  /// Adds tokens to the conversation, behind the last one that was generated. Drops a token that is under way.
  void say(std::span<const int64_t> tokens) {
    worker_.cancel();
    unread_.insert(unread_.end(), tokens.begin(), tokens.end());
  }

  /// Goes back to a length that Worker::state_length() once had, such as the end of a character's prompt.
  sennet::Status rewind(int64_t length) {
    worker_.cancel();
    unread_.clear();
    return worker_.truncate_state(length);
  }

  /// Works for about that long. Gives the next token once it is done.
  sennet::Result<std::optional<int64_t>> step(const sennet::Budget& budget) {
    if (!worker_.running()) {
      if (unread_.empty()) return sennet::Status(sennet::ErrorCode::invalid_argument, "there is no prompt");
      sennet::Status status = worker_.set_input("input_ids", {unread_.data(), {1, std::ssize(unread_)}});
      if (status) status = worker_.start();
      if (!status) return status;
    }
    const sennet::Result<sennet::Progress> progress = worker_.step(budget);
    if (!progress) return progress.status();
    if (!progress->done) return std::optional<int64_t>();

    unread_.clear();
    const std::optional<int64_t> token = picker_.pick(last_logits());
    if (!token) return sennet::Status(sennet::ErrorCode::invalid_model, "the model gave no usable output 'logits'");
    unread_.push_back(*token);
    return token;
  }

 private:
  std::span<const float> last_logits() {
    const sennet::TensorView logits = worker_.output("logits");
    if (logits.shape.rank() == 0 || logits.shape.count() == 0) return {};
    const int64_t words = logits.shape[logits.shape.rank() - 1];
    const auto* row =
        static_cast<const std::byte*>(logits.data) + logits.bytes() - sennet::byte_size(logits.type, words);
    // Some models give float16.
    logits_.resize(static_cast<size_t>(words));
    sennet::convert(row, logits.type, logits_.data(), sennet::DataType::float32, words);
    return logits_;
  }

  sennet::Worker& worker_;
  TokenPicker picker_;
  /// The tokens that the model has yet to read.
  std::vector<int64_t> unread_;
  std::vector<float> logits_;
};
