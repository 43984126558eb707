extends "../suite.gd"

const STEER := {"size": 2, "action_type": "continuous"}
const WEAPON := {"size": 3, "action_type": "discrete"}
const JUMP := {"size": 2, "action_type": "discrete"}

var _policy := SennetPolicy.new()


class Agent:
	extends Node
	var observation: Variant
	var action_space: Dictionary
	var actions: Array[Dictionary] = []
	var heuristic := "human"
	var done := false

	func get_obs() -> Dictionary:
		return {"obs": observation}

	func get_action_space() -> Dictionary:
		return action_space

	func set_action(action: Dictionary) -> void:
		actions.append(action)

	func set_heuristic(value: String) -> void:
		heuristic = value

	func get_done() -> bool:
		return done

	func set_done_false() -> void:
		done = false


func _ready() -> void:
	add_child(_policy)
	_policy.set_physics_process(false)


func test_each_trainers_layout_is_read() -> void:
	for example: Array in [
		[{"steer": STEER}, [0.5, -3], {"steer": [0.5, -1.0]}],
		[{"weapon": WEAPON, "jump": JUMP}, [-3, -1, -2, 4, 1], {"weapon": 1, "jump": 0}],
		[{"steer": STEER, "weapon": WEAPON}, [2, 0.25, 9, 9, 0, 1, 2], {"steer": [1.0, 0.25], "weapon": 2}],
		[{"jump": JUMP, "steer": STEER}, [0.1, 0.5, 0.75], {"jump": 1, "steer": [0.5, 0.75]}],
	]:
		_policy.model = model_of("echo")
		var other := _add_agent(example[0], example[1].map(func(value: float) -> float: return -value))
		var agent := _add_agent(example[0], PackedFloat32Array(example[1]))
		same(_policy.decide(), OK)
		same(agent.actions, [example[2]])
		check(other.actions != agent.actions)
		same(agent.heuristic, "model")
		agent.free()
		other.free()


func test_state_follows_its_agent() -> void:
	_policy.model = model_of("counter")
	var sum := {"sum": {"size": 1, "action_type": "continuous"}}
	var first := _add_agent(sum, [1 / 64.0])
	var second := _add_agent(sum, [2 / 64.0])
	var third := _add_agent(sum, [3 / 64.0])
	_policy.decide()
	first.free()
	var fourth := _add_agent(sum, [4 / 64.0])
	move_child(fourth, 0)
	_policy.decide()
	second.done = true
	fourth.remove_from_group(&"AGENT")
	var fifth := _add_agent(sum, [5 / 64.0])
	_policy.decide()
	_policy.decide()
	same(_sums_of(second), [2, 4, 2, 4])
	same(_sums_of(third), [3, 6, 9, 12])
	same(_sums_of(fourth), [4])
	same(_sums_of(fifth), [5, 10])
	same(_policy.get_agent_count(), 3)


func test_it_decides_every_few_physics_frames() -> void:
	_policy.model = model_of("echo")
	_policy.action_repeat = 3
	same(_policy.decide(), OK)
	var agent := _add_agent({"steer": STEER}, [0, 0])
	_policy.set_physics_process(true)
	await _policy.decided
	var frame := Engine.get_physics_frames()
	await _policy.decided
	same(Engine.get_physics_frames() - frame, 3)
	same(agent.actions.size(), 2)
	await get_tree().process_frame  # The node cannot be freed while it emits.


func test_agents_that_do_not_fit_get_no_actions() -> void:
	_policy.model = model_of("echo")
	var agent := _add_agent({"steer": STEER}, [0, 0, 0])
	_refuses("gives 3 numbers for each agent")
	var other := _add_agent({"steer": STEER}, [0])
	_refuses("differ in length")
	other.observation = "00ff"
	_refuses("must return an array for the key 'obs'")
	other.action_space = {"jump": JUMP}
	_refuses("other actions than the rest")
	other.free()
	add_to_group(&"AGENT")
	_refuses("has no method get_obs()")
	remove_from_group(&"AGENT")
	_policy.model = model_of("external")
	_refuses("Any Batch")
	same(agent.actions, [])


func test_the_demos_landers_land() -> void:
	var moon: Node = load("res://moon.tscn").instantiate()
	add_child(moon)
	await get_tree().create_timer(12.0).timeout
	check(moon.landings >= moon.FIRST_LANDERS / 2, "%d landings" % moon.landings)
	await get_tree().process_frame


func _add_agent(action_space: Dictionary, observation: Variant) -> Agent:
	var agent := Agent.new()
	agent.action_space = action_space
	agent.observation = observation
	agent.add_to_group(&"AGENT")
	add_child(agent)
	return agent


func _sums_of(agent: Agent) -> Array:
	return agent.actions.map(func(action: Dictionary) -> int: return roundi(64 * action["sum"][0]))


func _refuses(text: String) -> void:
	check(_policy.decide() != OK, text)
	logged(text)
