@tool
extends Node
## A test fails if it checks nothing, if a check fails, or if anything logs an error that it did not expect.

var _log := ErrorLog.new()
var _checks := 0
var _failures: PackedStringArray = []


class ErrorLog:
	extends Logger
	var errors: PackedStringArray = []
	var _mutex := Mutex.new()

	func _log_error(
		_function: String,
		_file: String,
		_line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		error_type: int,
		_backtraces: Array[ScriptBacktrace]
	) -> void:
		_mutex.lock()
		if error_type != ERROR_TYPE_WARNING:
			errors.append(code + " " + rationale)
		_mutex.unlock()


func passes(test: String) -> bool:
	OS.add_logger(_log)
	await call(test)
	OS.remove_logger(_log)
	_failures.append_array(_log.errors)
	if _checks == 0:
		_failures.append("it checks nothing")
	for failure: String in _failures:
		printerr("FAILED %s: %s" % [test, failure])
	return _failures.is_empty()


func check(condition: bool, what: String = "") -> void:
	_checks += 1
	if not condition:
		_failures.append("check %d %s" % [_checks, what])


## Any two kinds of array are the same if their elements are.
func same(got: Variant, expected: Variant) -> void:
	if typeof(got) >= TYPE_ARRAY and typeof(expected) >= TYPE_ARRAY:
		got = Array(got)
		expected = Array(expected)
	check(typeof(got) == typeof(expected) and got == expected, "got %s, expected %s" % [got, expected])


## Checks that an error with this text was logged since the last call, and forgets all of them.
func logged(text: String) -> void:
	check(text in "\n".join(_log.errors), "expected an error with '%s', got %s" % [text, _log.errors])
	_log.errors.clear()


func model_of(model_name: String) -> SennetModel:
	return load("res://models/%s.onnx" % model_name)


## A file of the project as it lies on the disk, which an exported game does not hold.
func source_path(relative: String) -> String:
	return OS.get_cmdline_user_args()[0].path_join(relative)


func write_file(path: String, bytes: PackedByteArray) -> String:
	DirAccess.make_dir_recursive_absolute(path.get_base_dir())
	FileAccess.open(path, FileAccess.WRITE).store_buffer(bytes)
	return path
