// Drives a policy that Unity ML-Agents or Godot RL Agents exported, for a batch of agents. Copy it into your game.
#pragma once

#include <sennet/worker.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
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
    if (model.find_input("prev_action") >= 0) policy.remembered_choices_ = policy.branches_;
    policy.memory_size_ += policy.remembered_choices_;
    policy.integers_.resize(model.input_count());
    if (policy.version_ != 2 && policy.version_ != 3 && (policy.version_ != 0 || model.find_input("state_ins") < 0)) {
      return invalid("this is not a policy of ML-Agents or Godot RL Agents");
    }
    const bool states_choices =
        model.find_constant("discrete_action_output_shape") || model.find_constant("discrete_action_output_shape:0");
    if (policy.version_ != 0 && states_choices &&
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
    if (remembered_choices_ > 0 || (version_ == 2 && memory_size_ > 0)) return decide_one_by_one(batch);
    return decide_together(batch);
  }

 private:
  static sennet::Status invalid(std::string_view message) { return {sennet::ErrorCode::invalid_argument, message}; }

  /// The sum of its elements, or 0 if the model has no such constant. TensorFlow's exporter writes integers.
  static float constant(const sennet::Model& model, const std::string& name) {
    sennet::TensorView tensor = model.find_constant(name);
    if (!tensor) tensor = model.find_constant(name + ":0");
    if (!tensor) return 0;
    std::vector<float> values(tensor.shape.count());
    convert(tensor.data, tensor.type, values.data(), sennet::DataType::float32, tensor.shape.count());
    return std::accumulate(values.begin(), values.end(), 0.0f);
  }

  /// One agent's part of an array with a row for each.
  template <class T>
  static std::span<T> row_of(std::span<T> all, int64_t agent, int64_t agents) {
    const size_t width = all.size() / agents;
    return all.subspan(agent * width, width);
  }

  /// The LSTM in a 1.x file takes its state with the agents on the wrong axis, which is right only for one of them.
  sennet::Status decide_one_by_one(const AgentBatch& batch) {
    for (int64_t agent = 0; agent < batch.agents; ++agent) {
      const auto own = [&](auto all) { return row_of(all, agent, batch.agents); };
      own_observations_.clear();
      for (const std::span<const float> observation : batch.observations) {
        if (observation.size() % batch.agents != 0) return invalid("an observation does not have a row for each agent");
        own_observations_.push_back(own(observation));
      }
      const AgentBatch alone = {
          1, own_observations_, own(batch.masks), own(batch.memory), own(batch.continuous), own(batch.discrete)};
      if (sennet::Status status = decide_together(alone); !status) return status;
    }
    return {};
  }

  sennet::Status decide_together(const AgentBatch& batch) {
    sennet::Status status = set_inputs(batch);
    if (status) status = worker_.run();
    if (status) status = version_ == 0 ? read_godot(batch) : read_ml_agents(batch);
    if (status && remembered_choices_ > 0)
      std::copy(batch.discrete.begin(), batch.discrete.end(), batch.memory.last(remembered_choices_).begin());
    return status;
  }

  /// The standard normal numbers with which a TensorFlow policy draws its continuous actions.
  std::span<const float> noise(int64_t count) {
    noise_.assign(count, 0.0f);
    if (deterministic_) return noise_;
    for (float& number : noise_) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      number = static_cast<float>(radius * std::cos(2 * std::numbers::pi * uniform()));
    }
    return noise_;
  }

  /// Between 0 and 1, and never either.
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 0x1p32; }

  sennet::Status set_inputs(const AgentBatch& batch) {
    ones_.resize(batch.agents * std::max<int64_t>(choices_, 1), 1.0f);
    agent_count_ = static_cast<float>(batch.agents);
    size_t observed = 0;
    for (int index = 0; index < model_->input_count(); ++index) {
      sennet::TensorInfo input = model_->input(index);
      if (input.name.ends_with(":0")) input.name.remove_suffix(2);
      if (input.shape.rank() > 0) input.shape[0] = batch.agents;
      std::span<const float> values;
      if (input.name == "action_masks") {
        values = batch.masks.empty() ? ones_ : batch.masks;
      } else if (input.name == "recurrent_in") {
        values = batch.memory.first(batch.memory.size() - remembered_choices_);
      } else if (input.name == "prev_action") {
        values = batch.memory.last(remembered_choices_);
      } else if (input.name == "epsilon") {
        values = noise(batch.agents * numbers_);
      } else if (input.name == "sequence_length" || input.name == "batch_size") {
        values = {input.name == "batch_size" ? &agent_count_ : ones_.data(), 1};
        if (input.shape.rank() > 0) input.shape[0] = 1;
      } else if (input.name == "state_ins") {
        values = std::span(ones_).first(batch.agents);  // Godot's policies only pass it through.
      } else if (observed < batch.observations.size()) {
        values = batch.observations[observed++];
      }
      if (input.shape.count() != std::ssize(values)) {
        return invalid("input '" + std::string(input.name) + "' needs " + std::to_string(input.shape.count()) +
                       " numbers, and got " + std::to_string(values.size()));
      }
      sennet::TensorView tensor = {values.data(), input.shape};
      if (input.type == kInt) {
        integers_[index].resize(values.size());
        convert(tensor.data, tensor.type, integers_[index].data(), kInt, std::ssize(values));
        tensor = {integers_[index].data(), input.shape};
      }
      if (sennet::Status status = worker_.set_input(index, tensor); !status) return status;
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
    const char* name = deterministic_ ? "deterministic_discrete_actions" : "discrete_actions";
    const sennet::TensorView chosen = output(version_ == 2 ? "action" : name, "discrete_actions");
    const int64_t width = chosen ? chosen.shape.count() / batch.agents : 0;
    const std::span<const float> memory = worker_.output("recurrent_out").as<float>();
    if (numbers.size() != batch.continuous.size() || memory.size() + remembered_choices_ != batch.memory.size() ||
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
  /// follow with as many log-deviations. Stable Baselines 3 trains mixed actions as if all were continuous: a group of
  /// two choices then has one number, which picks the second if it is above 0.
  sennet::Status read_godot(const AgentBatch& batch) {
    std::span<const float> rest = worker_.output("output").as<float>();
    const bool has_deviations = std::ssize(rest) == batch.agents * (2 * numbers_ + choices_);
    const auto is_wide = [](const ActionGroup& group) {
      return group.kind == ActionGroup::discrete && group.size != 2;
    };
    const bool has_switches = std::ssize(rest) == batch.agents * (numbers_ + branches_) &&
                              std::none_of(actions_.begin(), actions_.end(), is_wide);
    if (!has_deviations && !has_switches && std::ssize(rest) != batch.agents * (numbers_ + choices_)) {
      return invalid("the action groups are not those of the model");
    }
    auto number = batch.continuous.begin();
    for (int64_t agent = 0, choice = 0, branch = 0; agent < batch.agents; ++agent) {
      for (const ActionGroup& group : actions_) {
        if (group.kind == ActionGroup::continuous) {
          number = std::transform(rest.begin(), rest.begin() + group.size, number, clamped);
          rest = rest.subspan(has_deviations ? 2 * group.size : group.size);
          continue;
        }
        const float off_and_on[] = {0, rest[0]};
        const std::span<const float> scores =
            has_switches ? std::span<const float>(off_and_on) : rest.first(group.size);
        batch.discrete[branch++] = choose(scores, batch.masks, choice, false);
        choice += group.size;
        rest = rest.subspan(has_switches ? 1 : group.size);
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
      if (draw) score -= std::log(-std::log(uniform()));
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
  /// How many floats at the end of an agent's memory hold its last choices, which a TensorFlow policy may read.
  int64_t remembered_choices_ = 0;
  // What the inputs point to during a run.
  float agent_count_ = 0;
  std::vector<float> ones_;
  std::vector<float> noise_;
  std::vector<std::vector<int>> integers_;
  std::vector<std::span<const float>> own_observations_;
  std::mt19937 random_;
};
