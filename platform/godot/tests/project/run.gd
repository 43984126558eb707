extends Node
## Runs each test_ method of each suite, and quits with 1 if one fails.

const Suite := preload("suite.gd")


func _ready() -> void:
	var tests := 0
	var failures := 0
	for file: String in ResourceLoader.list_directory("res://suites"):
		var script: GDScript = load("res://suites".path_join(file))
		if not script.can_instantiate():
			failures += 1
			continue
		for method: Dictionary in script.get_script_method_list():
			if method.name.begins_with("test_"):
				var suite: Suite = script.new()
				add_child(suite)
				tests += 1
				failures += int(not await suite.passes(method.name))
				suite.free()
	print("Ran %d tests" % tests)
	get_tree().quit(int(failures > 0 or tests == 0))
