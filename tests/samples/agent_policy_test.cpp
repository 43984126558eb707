#include "samples/agents/agent_policy.h"

#include <doctest/doctest.h>

#include "sennet/texture.h"
#include "sennet_onnx.pb.h"
#include "support/cases.h"
#include "support/models.h"

namespace sennet::test {
namespace {

using enum ActionGroup::Kind;

/// The arrays of one decision.
struct Agents {
  std::vector<float> observations, masks, memory, numbers;
  std::vector<int> choices;

  Status decide(AgentPolicy& policy, int64_t count) {
    const std::span<const float> inputs[] = {observations};
    return policy.decide({count, inputs, masks, memory, numbers, choices});
  }
};

TEST_CASE("an ML-Agents guard remembers, obeys its masks and acts as it was taught") {
  const Model model = must(import_onnx(SAMPLES "/agents/guard.onnx"));
  constexpr int kGuards = 3;
  const std::vector<float> sight = {0.8f, -0.6f, 1, 0.1f, 0.2f, 1, 0, 0, 0};
  std::vector<float> masks(kGuards * 5, 1);
  std::vector<float> steering(kGuards * 2);
  std::vector<int> choices(kGuards * 2);

  // Two numbers, then a choice of three and a choice of two.
  AgentPolicy policy = must(AgentPolicy::create(model, {{continuous, 2}, {discrete, 3}, {discrete, 2}}));
  policy.set_deterministic(true);
  std::vector<float> memory(kGuards * policy.memory_size());

  // Each decision:
  const std::span<const float> observations[] = {sight};
  must(policy.decide({kGuards, observations, masks, memory, steering, choices}));

  const Tensor last_seen = floats({6}, {0.8f, -0.6f, 0.1f, 0.2f, 0, 0});
  CHECK(difference(floats({6}, steering), last_seen, {0, 0.1}) == "");
  CHECK(choices == std::vector{1, 1, 2, 1, 0, 0});

  masks[5 + 1] = masks[5 + 2] = 0;
  Agents later = {std::vector<float>(9), masks, memory, steering, choices};
  must(later.decide(policy, kGuards));
  CHECK(difference(floats({6}, later.numbers), last_seen, {0, 0.1}) == "");
  CHECK(later.choices == std::vector{1, 0, 0, 0, 0, 0});

  policy.set_deterministic(false);
  const std::vector<float> means = later.numbers;
  later.memory = memory;
  must(later.decide(policy, kGuards));
  CHECK(later.numbers != means);
  CHECK(later.choices[2] == 0);

  later.observations.pop_back();
  CHECK(mentions(later.decide(policy, kGuards), "'obs_0' needs 9 numbers"));
  CHECK(mentions(later.decide(policy, 2), "a row for each agent"));
  CHECK(!AgentPolicy::create(model, {{continuous, 2}, {discrete, 3}}));
  CHECK(!AgentPolicy::create(must(import_onnx(SAMPLES "/catapult/catapult.onnx")), {{continuous, 1}}));
}

TEST_CASE("an ML-Agents 1.x policy's choices are drawn from its log-probabilities") {
  const Model model = imported(Onnx(R"((float[N,3] vector_observation) => (discrete_actions, version_number) {
    discrete_actions = Log(vector_observation)
    version_number = float[1]{2}
  })"));
  AgentPolicy policy = must(AgentPolicy::create(model, {{discrete, 3}}));
  constexpr int kAgents = 4000;
  Agents agents = {.choices = std::vector<int>(kAgents)};
  for (int i = 0; i < kAgents; ++i) agents.observations.insert(agents.observations.end(), {0.25f, 0, 0.75f});
  must(agents.decide(policy, kAgents));
  CHECK(std::count(agents.choices.begin(), agents.choices.end(), 1) == 0);
  CHECK(std::abs(std::count(agents.choices.begin(), agents.choices.end(), 0) - 1000) < 110);  // 4 deviations
}

TEST_CASE("a Godot policy's row is cut into its groups, with or without deviations") {
  const Model model = imported(Onnx(R"((float[N,6] obs, float[N] state_ins) => (output, state_outs) {
    output = Identity(obs)
    state_outs = Identity(state_ins)
  })"));
  Agents agents = {.observations = {-3, -2, 0.5f, 7, -1, -2, 1, 0, -4, 0.25f, 3, 5}};
  agents.choices.resize(4);
  agents.numbers.resize(4);
  AgentPolicy means = must(AgentPolicy::create(model, {{discrete, 2}, {continuous, 2}, {discrete, 2}}));
  must(agents.decide(means, 2));
  CHECK(agents.choices == std::vector{1, 0, 0, 1});
  CHECK(agents.numbers == std::vector<float>{0.5f, 1, -1, 0.25f});

  agents.numbers.resize(2);
  agents.masks = {1, 0, 1, 1, 1, 1, 1, 0};
  AgentPolicy deviations = must(AgentPolicy::create(model, {{discrete, 2}, {continuous, 1}, {discrete, 2}}));
  must(agents.decide(deviations, 2));
  CHECK(agents.choices == std::vector{0, 0, 0, 0});
  CHECK(agents.numbers == std::vector<float>{0.5f, -1});

  AgentPolicy wrong = must(AgentPolicy::create(model, {{discrete, 2}, {discrete, 2}}));
  agents.numbers.clear();
  CHECK(mentions(agents.decide(wrong, 2), "action groups"));
}

TEST_CASE("a Godot policy with mixed actions has one number for a choice of two") {
  const Model model = imported(Onnx("(float[N,3] obs, float[N] state_ins) => (output) { output = Identity(obs) }"));
  AgentPolicy policy = must(AgentPolicy::create(model, {{discrete, 2}, {continuous, 1}, {discrete, 2}}));
  Agents agents = {{0.1f, 3, 0, -0.1f, -0.5f, 2}, {}, {}, std::vector<float>(2), std::vector<int>(4)};
  must(agents.decide(policy, 2));
  CHECK(agents.choices == std::vector{1, 0, 0, 1});
  CHECK(agents.numbers == std::vector<float>{1, -0.5f});
}

/// With names as TensorFlow's converter writes them.
Model with_tensorflow_names(Onnx onnx) {
  auto& graph = *onnx.proto().mutable_graph();
  for (auto& value : *graph.mutable_input()) *value.mutable_name() += ":0";
  for (auto& value : *graph.mutable_output()) *value.mutable_name() += ":0";
  for (auto& value : *graph.mutable_initializer()) *value.mutable_name() += ":0";
  for (auto& node : *graph.mutable_node()) {
    for (auto& name : *node.mutable_input()) name += ":0";
    for (auto& name : *node.mutable_output()) name += ":0";
  }
  return imported(onnx);
}

TEST_CASE("an ML-Agents 1.x policy from TensorFlow gets its noise, its memory and its last choices") {
  const Model steers = with_tensorflow_names(Onnx(R"((float[N,1] epsilon, float[N,1] vector_observation) => (action) {
    version_number = int32{2} action = Add(vector_observation, epsilon) })"));
  AgentPolicy steering = must(AgentPolicy::create(steers, {{continuous, 1}}));
  Agents pair = {{0.5f, -0.25f}, {}, {}, std::vector<float>(2)};
  must(pair.decide(steering, 2));
  CHECK(pair.numbers != pair.observations);
  steering.set_deterministic(true);
  must(pair.decide(steering, 2));
  CHECK(pair.numbers == pair.observations);

  // The memory works for one agent only, as an LSTM's does in these files.
  const Model remembers = with_tensorflow_names(Onnx(R"((float[N,2] vector_observation, float[N,1] recurrent_in,
      int32[N,1] prev_action, int32[] sequence_length) => (action, recurrent_out) {
    version_number = int32{2} memory_size = int32{1} action = Identity(vector_observation)
    recurrent_out = Add(Reshape(recurrent_in, [1,1]), Cast<to=1>(Add(prev_action, sequence_length))) })"));
  AgentPolicy policy = must(AgentPolicy::create(remembers, {{discrete, 2}}));
  policy.set_deterministic(true);
  Agents agents = {{0, 1, 1, 0}, {}, {10, 0, 20, 0}, {}, std::vector<int>(2)};
  must(agents.decide(policy, 2));
  must(agents.decide(policy, 2));
  CHECK(agents.memory == std::vector<float>{13, 1, 22, 0});
}

TEST_CASE("grey weights of a third each give ML-Agents' grey") {
  const uint8_t pixel[] = {200, 40, 90, 255};
  float grey = 0;
  const TextureOptions options{.grey_weights = {1 / 3.0f, 1 / 3.0f, 1 / 3.0f}};
  must(texture_to_tensor(std::as_bytes(std::span(pixel)), {PixelFormat::rgba8, 1, 1}, {&grey, 1},
                         {.channels = 1, .width = 1, .height = 1}, options));
  CHECK(grey == doctest::Approx((200 + 40 + 90) / 3.0 / 255));
}

/// A published policy, with the stored inputs and outputs of one agent.
struct Published {
  Case stored;
  Model model;
  AgentPolicy policy;
  Agents agent;

  Published(const std::string& name, const std::vector<ActionGroup>& actions, int numbers, int choices) {
    for (const std::string& folder : real_cases()) {
      if (folder.ends_with(name)) stored = load_case(folder);
    }
    model = must(import_onnx(stored.model_path.c_str()));
    policy = must(AgentPolicy::create(model, actions));
    policy.set_deterministic(true);
    agent = {stored.inputs[0].values(), {}, {}, std::vector<float>(numbers), std::vector<int>(choices)};
    if (policy.memory_size() > 0) agent.memory = stored.inputs[model.find_input("recurrent_in")].values();
    must(agent.decide(policy, 1));
  }

  std::vector<float> expected(const char* output) const { return stored.outputs[model.find_output(output)].values(); }

  /// Checks the choices against stored scores, which end with those of these branches.
  void check_choices(const char* output, const std::vector<int>& branches) const {
    const std::vector<float> scores = expected(output);
    auto end = scores.end();
    for (size_t i = branches.size(); i-- > 0; end -= branches[i]) {
      CHECK(agent.choices[i] == std::max_element(end - branches[i], end) - (end - branches[i]));
    }
  }
};

TEST_CASE("published policies of ML-Agents and Godot RL Agents" * doctest::skip(real_cases().empty())) {
  const Published lander("godot_lander_ppo", std::vector<ActionGroup>(7, {discrete, 2}), 0, 7);
  lander.check_choices("output", std::vector(7, 2));

  const Published player("godot_score_goal_sac", {{continuous, 2}}, 2, 0);
  CHECK(difference(floats({2}, player.agent.numbers), floats({2}, player.expected("output"))) == "");

  const Published hybrid("mlagents_v1_hybrid", {{continuous, 3}, {discrete, 2}}, 3, 1);
  hybrid.check_choices("discrete_actions", {2});
  CHECK(hybrid.agent.numbers != std::vector<float>(3));

  Published visual("mlagents_v1_visual_discrete", {{discrete, 2}, {discrete, 3}}, 0, 2);
  visual.check_choices("action", {2, 3});
  visual.agent.masks = {1, 0, 0, 0, 1};
  must(visual.agent.decide(visual.policy, 1));
  CHECK(visual.agent.choices == std::vector{0, 2});

  const Published recurrent("mlagents_v1_visual_lstm", {{discrete, 2}, {discrete, 3}}, 0, 2);
  recurrent.check_choices("discrete_actions", {2, 3});
  CHECK(difference(floats({128}, recurrent.agent.memory), floats({128}, recurrent.expected("recurrent_out"))) == "");

  Published crowd("mlagents_v1_visual_lstm", {{discrete, 2}, {discrete, 3}}, 0, 2);
  Agents two = {crowd.agent.observations, {}, std::vector<float>(128), {}, std::vector<int>(4)};
  two.observations.insert(two.observations.end(), crowd.agent.observations.begin(), crowd.agent.observations.end());
  for (const float value : crowd.stored.inputs[2].values()) two.memory.push_back(value);
  must(two.decide(crowd.policy, 2));
  CHECK(std::vector(two.memory.begin() + 128, two.memory.end()) == recurrent.agent.memory);
}

}  // namespace
}  // namespace sennet::test
