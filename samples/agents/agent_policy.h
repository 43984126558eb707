// Drives a policy that Unity ML-Agents or Godot RL Agents exported, for a batch of agents. Copy it into your game.
#pragma once

#include <sennet/worker.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

/// Part of what an agent does. The files do not always say, so the game lists them as it did for training.
struct ActionGroup {
  enum Kind { continuous, discrete };
  Kind kind;
  /// How many numbers, or how many choices one of which is taken (ML-Agents calls that a branch).
  int size;
};

/// One decision of a batch. Each array holds a row for each agent.
struct AgentBatch {
  int64_t agents = 0;
  /// An array for each observation input, in the model's order.
  std::span<const std::span<const float>> observations;
  /// For each choice of each discrete group: 1 allows it, and 0 forbids it. Empty allows all.
  std::span<const float> masks;
  /// Rows of memory_size(), which are read and then replaced. Zero an agent's row when its episode begins.
  std::span<float> memory;
  /// The results: the numbers of all continuous groups, from -1 to 1, and one choice for each discrete group.
  std::span<float> continuous;
  std::span<int> discrete;
};

class AgentPolicy {
 public:
  /// The model must outlive the policy.
  static sennet::Result<AgentPolicy> create(const sennet::Model& model, std::vector<ActionGroup> actions,
                                            const sennet::WorkerOptions& options = {}) {
    auto worker = sennet::Worker::create(model, options);
    if (!worker) return worker.status();
    AgentPolicy policy;
    policy.model_ = &model;
    policy.worker_ = *std::move(worker);
    policy.random_.seed(static_cast<uint32_t>(options.seed));
    policy.version_ = static_cast<int>(constant(model, "version_number"));
    policy.memory_size_ = static_cast<int64_t>(constant(model, "memory_size"));
    for (const ActionGroup& group : actions) {
      if (group.size < 1) return invalid("an action group is empty");
      (group.kind == ActionGroup::continuous ? policy.numbers_ : policy.choices_) += group.size;
      policy.branches_ += group.kind == ActionGroup::discrete;
    }
    policy.actions_ = std::move(actions);
    if (policy.version_ != 2 && policy.version_ != 3 && (policy.version_ != 0 || model.find_input("state_ins") < 0)) {
      return invalid("this is not a policy of ML-Agents or Godot RL Agents");
    }
    if (policy.version_ != 0 && model.find_constant("discrete_action_output_shape") &&
        constant(model, "discrete_action_output_shape") != static_cast<float>(policy.choices_)) {
      return invalid("the discrete action groups are not those of the model");
    }
    return policy;
  }

  int64_t memory_size() const { return memory_size_; }
  /// Takes the likeliest actions instead of drawing them. Godot's policies always do. An ML-Agents file without
  /// "deterministic_" outputs still draws those actions that it draws itself.
  void set_deterministic(bool deterministic) { deterministic_ = deterministic; }

  /// Allocates only when the batch is the largest yet.
  sennet::Status decide(const AgentBatch& batch) {
    if (batch.agents < 0 || std::ssize(batch.continuous) != batch.agents * numbers_ ||
        std::ssize(batch.discrete) != batch.agents * branches_ ||
        std::ssize(batch.memory) != batch.agents * memory_size_ ||
        (!batch.masks.empty() && std::ssize(batch.masks) != batch.agents * choices_)) {
      return invalid("the masks, the memory or the actions do not have a row for each agent");
    }
    if (batch.agents == 0) return {};
    sennet::Status status = set_inputs(batch);
    if (status) status = worker_.run();
    if (status) status = version_ == 0 ? read_godot(batch) : read_ml_agents(batch);
    return status;
  }

 private:
  static sennet::Status invalid(std::string_view message) { return {sennet::ErrorCode::invalid_argument, message}; }

  /// The sum of its elements, or 0 if the model has no such constant.
  static float constant(const sennet::Model& model, const char* name) {
    float sum = 0;
    for (const float value : model.find_constant(name).as<float>()) sum += value;
    return sum;
  }

  sennet::Status set_inputs(const AgentBatch& batch) {
    ones_.resize(batch.agents * std::max<int64_t>(choices_, 1), 1.0f);
    size_t observed = 0;
    for (int index = 0; index < model_->input_count(); ++index) {
      sennet::TensorInfo input = model_->input(index);
      std::span<const float> values;
      if (input.name == "action_masks") {
        values = batch.masks.empty() ? ones_ : batch.masks;
      } else if (input.name == "recurrent_in") {
        values = batch.memory;
      } else if (input.name == "state_ins") {
        values = std::span(ones_).first(batch.agents);  // Godot's policies only pass it through.
      } else if (observed < batch.observations.size()) {
        values = batch.observations[observed++];
      }
      if (input.shape.rank() > 0) input.shape[0] = batch.agents;
      if (input.shape.count() != std::ssize(values)) {
        return invalid("input '" + std::string(input.name) + "' needs " + std::to_string(input.shape.count()) +
                       " numbers, and got " + std::to_string(values.size()));
      }
      if (sennet::Status status = worker_.set_input(index, {values.data(), input.shape}); !status) return status;
    }
    return observed == batch.observations.size() ? sennet::Status() : invalid("there are too many observations");
  }

  /// The first of these outputs that the model has.
  sennet::TensorView output(std::string_view preferred, std::string_view otherwise) const {
    return worker_.output(model_->find_output(preferred) >= 0 ? preferred : otherwise);
  }

  sennet::Status read_ml_agents(const AgentBatch& batch) {
    const std::span<const float> numbers =
        (deterministic_ && version_ == 3 ? output("deterministic_continuous_actions", "continuous_actions")
                                         : output("continuous_actions", choices_ == 0 ? "action" : ""))
            .as<float>();
    // Version 3 gives the choices. Version 2 gives their log-probabilities, at the end of each row.
    const sennet::TensorView chosen = output(version_ == 2    ? "action"
                                             : deterministic_ ? "deterministic_discrete_actions"
                                                              : "discrete_actions",
                                             "discrete_actions");
    const int64_t width = chosen ? chosen.shape.count() / batch.agents : 0;
    const std::span<const float> memory = worker_.output("recurrent_out").as<float>();
    if (numbers.size() != batch.continuous.size() || memory.size() != batch.memory.size() ||
        (version_ == 3 ? width != branches_ : std::ssize(chosen.as<float>()) < batch.agents * choices_)) {
      return invalid("the action groups are not those of the model");
    }
    std::transform(numbers.begin(), numbers.end(), batch.continuous.begin(), clamped);
    std::copy(memory.begin(), memory.end(), batch.memory.begin());
    if (version_ == 3) {
      if (branches_ > 0) convert(chosen.data, chosen.type, batch.discrete.data(), kInt, std::ssize(batch.discrete));
      return {};
    }
    for (int64_t agent = 0, choice = 0, branch = 0; agent < batch.agents; ++agent) {
      for (const ActionGroup& group : actions_) {
        if (group.kind != ActionGroup::discrete) continue;
        const auto scores = chosen.as<float>().subspan(choice + (agent + 1) * (width - choices_), group.size);
        batch.discrete[branch++] = choose(scores, batch.masks, choice, !deterministic_);
        choice += group.size;
      }
    }
    return {};
  }

  /// A row has the groups in order: scores for a discrete one, and means for a continuous one, which some trainers
  /// follow with as many log-deviations.
  sennet::Status read_godot(const AgentBatch& batch) {
    std::span<const float> rest = worker_.output("output").as<float>();
    const bool has_deviations = std::ssize(rest) == batch.agents * (2 * numbers_ + choices_);
    if (!has_deviations && std::ssize(rest) != batch.agents * (numbers_ + choices_)) {
      return invalid("the action groups are not those of the model");
    }
    auto number = batch.continuous.begin();
    for (int64_t agent = 0, choice = 0, branch = 0; agent < batch.agents; ++agent) {
      for (const ActionGroup& group : actions_) {
        if (group.kind == ActionGroup::discrete) {
          batch.discrete[branch++] = choose(rest.first(group.size), batch.masks, choice, false);
          choice += group.size;
        } else {
          number = std::transform(rest.begin(), rest.begin() + group.size, number, clamped);
        }
        rest = rest.subspan(group.kind == ActionGroup::continuous && has_deviations ? 2 * group.size : group.size);
      }
    }
    return {};
  }

  static float clamped(float value) { return std::clamp(value, -1.0f, 1.0f); }

  /// The best allowed choice, or 0 if there is none. Adding Gumbel noise first makes it a draw from the softmax.
  int choose(std::span<const float> scores, std::span<const float> masks, int64_t first_mask, bool draw) {
    int best = 0;
    double best_score = -std::numeric_limits<double>::infinity();
    for (int choice = 0; choice < std::ssize(scores); ++choice) {
      double score = scores[choice];
      if (draw) score -= std::log(-std::log((static_cast<double>(random_()) + 0.5) / 0x1p32));
      if (score <= best_score || (!masks.empty() && masks[first_mask + choice] == 0)) continue;
      best = choice;
      best_score = score;
    }
    return best;
  }

  static constexpr sennet::DataType kInt = sennet::data_type_of<int>();

  const sennet::Model* model_ = nullptr;
  sennet::Worker worker_;
  std::vector<ActionGroup> actions_;
  /// Of ML-Agents' format: 2 for its Unity package 1.x, and 3 for later ones. 0 for Godot RL Agents.
  int version_ = 0;
  /// For one agent: continuous numbers, discrete choices, discrete groups, and floats of memory.
  int64_t numbers_ = 0, choices_ = 0, branches_ = 0, memory_size_ = 0;
  bool deterministic_ = false;
  std::vector<float> ones_;
  std::mt19937 random_;
};
