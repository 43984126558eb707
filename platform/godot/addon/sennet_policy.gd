class_name SennetPolicy
extends Node
## Plays a policy of Godot RL Agents, for all its agents in one batch.
##
## It takes the place of that add-on's Sync node in a finished game, and needs neither .NET nor Python. An agent is any
## node in [member group] with the methods of an AIController2D or AIController3D:
## [codeblock]
## func get_obs() -> Dictionary:
##     return {"obs": [position.x, position.y]}
##
## func get_action_space() -> Dictionary:
##     return {"move": {"size": 2, "action_type": "continuous"}}
##
## func set_action(action: Dictionary) -> void:
##     velocity = Vector2(action.move[0], action.move[1])
## [/codeblock]
## A continuous action is an [Array] of numbers from -1 to 1, and a discrete one is the index of the best choice.
## Agents may join and leave at any time. If the model has state, each keeps its own, which starts afresh when its
## [code]get_done()[/code] returns [code]true[/code].

## Emitted after each decision, once all agents have their actions.
signal decided

const ActionLayout := preload("action_layout.gd")
## The policies of Godot RL Agents take this input, and only pass it through.
const _UNUSED_INPUT := "state_ins"
const _OUTPUT := "output"

## The policy. Setting it makes all agents start afresh.
@export var model: SennetModel:
	set = _set_model
## The group of the agents. For several policies in one scene, give each a group of its own.
@export var group: StringName = &"AGENT"
## The physics frames from one decision to the next. Use the number that training used.
@export_range(1, 10, 1, "or_greater") var action_repeat: int = 8

var _worker: SennetWorker
## Those that have a row of the worker's state, in order. Untyped, since it holds freed ones until the next decision.
var _agents: Array = []
## The group as it was at the last decision.
var _members: Array = []
var _action_space: Dictionary = {}
var _frame: int = 0
var _has_failed: bool = false


func _physics_process(_delta: float) -> void:
	if model and not _has_failed and _frame % maxi(action_repeat, 1) == 0:
		_has_failed = decide() != OK
	_frame += 1


## Gives each agent an action now. To choose the moments yourself, turn off the node's physics processing and call this.
## After an error, which is logged, the node decides nothing by itself until [member model] is set again.
func decide() -> Error:
	if model == null or not is_inside_tree():
		return _fail("it needs a model, and must be in the scene tree")
	if _worker == null:
		_worker = model.create_worker()
	if _worker == null:
		return ERR_CANT_CREATE
	var members: Array = get_tree().get_nodes_in_group(group)
	var newcomers: Array = [] if members == _members else _drop_leavers_and_find_newcomers(members)
	var batch := _agents + newcomers
	var error := _welcome(newcomers)
	if error == OK and not batch.is_empty():
		error = _run(batch)
	if error != OK:
		return error
	_agents = batch
	_members = members
	return OK if batch.is_empty() else _set_actions(batch)


## Returns how many agents the last decision served.
func get_agent_count() -> int:
	return _agents.size()


func _set_model(value: SennetModel) -> void:
	model = value
	_worker = null
	_agents = []
	_members = []
	_has_failed = false


func _drop_leavers_and_find_newcomers(members: Array) -> Array:
	_members = []
	var unseen: Dictionary[int, Node] = {}
	for agent: Node in members:
		unseen[agent.get_instance_id()] = agent
	for row: int in range(_agents.size() - 1, -1, -1):
		if is_instance_valid(_agents[row]) and unseen.erase(_agents[row].get_instance_id()):
			continue
		# The last agent takes the row, with its state.
		var last := _agents.size() - 1
		_worker.move_state_row(last, row)
		_worker.reset_state_row(last)
		_agents[row] = _agents[last]
		_agents.pop_back()
	return unseen.values()


func _welcome(newcomers: Array) -> Error:
	for agent: Node in newcomers:
		for method: StringName in [&"get_obs", &"get_action_space", &"set_action"]:
			if not agent.has_method(method):
				return _fail("the agent %s has no method %s()" % [agent.name, method])
		var action_space: Dictionary = agent.get_action_space()
		if _agents.is_empty() and agent == newcomers[0]:
			_action_space = action_space
		elif action_space != _action_space or action_space.keys() != _action_space.keys():
			return _fail("the agent %s has other actions than the rest of its group" % agent.name)
		if agent.has_method(&"set_heuristic"):
			agent.set_heuristic("model")
	return OK


func _run(batch: Array) -> Error:
	var observations: Array[Dictionary] = []
	for row: int in batch.size():
		var agent: Node = batch[row]
		observations.append(agent.get_obs())
		if agent.has_method(&"get_done") and agent.get_done():
			_worker.reset_state_row(row)
			if agent.has_method(&"set_done_false"):
				agent.set_done_false()
	for input: String in model.get_input_names():
		var error := OK if model.is_state(input) else _set_input(input, observations)
		if error != OK:
			return error
	return _worker.run()


func _set_input(input: String, observations: Array[Dictionary]) -> Error:
	var shape := model.get_input_shape(input)
	if shape.is_empty() or shape[0] not in [-1, observations.size()]:
		return _fail("the input '%s' has no free batch; import the model with Any Batch" % input)
	shape[0] = observations.size()
	var values: Array = []
	if input == _UNUSED_INPUT:
		var count := 1
		for size: int in shape:
			count *= absi(size)
		values.resize(count)
		values.fill(1.0)
		return _worker.set_input(input, values, shape)
	for observation: Dictionary in observations:
		var row: Variant = observation.get(input)
		if typeof(row) < TYPE_ARRAY:  # The packed arrays follow it.
			return _fail("get_obs() must return an array for the key '%s'" % input)
		if row.size() != observations[0][input].size():
			return _fail("the agents' observations '%s' differ in length" % input)
		values.append_array(row)
	return _worker.set_input(input, values, shape)


func _set_actions(batch: Array) -> Error:
	var values := _worker.get_output(_OUTPUT)
	if values.is_empty():
		return _fail("it is no policy of Godot RL Agents")
	@warning_ignore("integer_division")
	var width := values.size() / batch.size()
	var layout := ActionLayout.new(_action_space, width)
	if layout.problem:
		return _fail(layout.problem)
	for row: int in batch.size():
		if is_instance_valid(batch[row]):  # An earlier action may have freed it.
			batch[row].set_action(layout.read(values, row * width))
	decided.emit()
	return OK


func _fail(reason: String) -> Error:
	push_error("SennetPolicy %s: %s" % [name, reason])
	return ERR_INVALID_DATA
