<?xml version="1.0" encoding="UTF-8" ?>
<class name="SennetImporter" inherits="RefCounted">
	<brief_description>
		Imports a model while the game runs, such as one from a mod.
	</brief_description>
	<description>
		[codeblock]
		var importer := SennetImporter.new()
		var model := importer.import_file("user://mods/brain.onnx")
		if model == null:
			label.text = importer.get_error_message()
		[/codeblock]
		Its limits are low by default, and pass on to the workers of the model, so that a bad file cannot take much memory or time. The other properties are also the options of the Import dock. They use the names of the ONNX file, and do not apply to a [code].sennet[/code] file, which is baked already.
		An import may run on any thread. Meanwhile other threads may call only [method get_progress] and [method cancel].
		[b]Note:[/b] An exported game reads only [code].sennet[/code] files, unless its export preset has the custom feature [code]sennet_importer[/code].
	</description>
	<methods>
		<method name="cancel">
			<return type="void" />
			<description>
				Makes the import that is under way on another thread fail with [constant ERR_SKIP].
			</description>
		</method>
		<method name="get_error" qualifiers="const">
			<return type="int" enum="Error" />
			<description>
				Returns the result of the last import: [constant OK], [constant ERR_FILE_CANT_OPEN], [constant ERR_FILE_CORRUPT], [constant ERR_UNAVAILABLE] for what Sennet does not support, [constant ERR_PARAMETER_RANGE_ERROR] past a limit, or another error for an option that does not suit the model.
			</description>
		</method>
		<method name="get_error_message" qualifiers="const">
			<return type="String" />
			<description>
				Returns why the last import failed, or an empty string. It may hold names from the model, so do not show it as BBCode.
			</description>
		</method>
		<method name="get_progress" qualifiers="const">
			<return type="float" />
			<description>
				Returns how much of the import is done, from [code]0.0[/code] to [code]1.0[/code].
			</description>
		</method>
		<method name="import_buffer">
			<return type="SennetModel" />
			<param index="0" name="bytes" type="PackedByteArray" />
			<description>
				Like [method import_file], for the contents of a model that has no weight files.
			</description>
		</method>
		<method name="import_builder">
			<return type="SennetModel" />
			<param index="0" name="builder" type="SennetBuilder" />
			<description>
				Imports all that [param builder] has been given as one graph, or returns [code]null[/code]. The error then names the builder's call.
			</description>
		</method>
		<method name="import_file">
			<return type="SennetModel" />
			<param index="0" name="path" type="String" />
			<description>
				Imports an ONNX or a [code].sennet[/code] file, told apart by content. Weight files are read from its folder, and never through a symbolic link. Logs an error and returns [code]null[/code] if it fails.
			</description>
		</method>
		<method name="lift_limits">
			<return type="void" />
			<description>
				Raises all limits to those of an import in the editor: 4 GB, and about a minute. Only for files that you trust.
			</description>
		</method>
	</methods>
	<members>
		<member name="any_batch" type="bool" setter="set_any_batch" getter="get_any_batch" default="false">
			Frees a first axis that the exporter fixed at 1, so that one run serves many agents. The import fails if rows would affect each other.
		</member>
		<member name="auto_state" type="bool" setter="set_auto_state" getter="get_auto_state" default="false">
			Makes state of inputs and outputs with the usual names, such as [code]h_in[/code] and [code]h_out[/code], and gives a memory to each forward LSTM, GRU and RNN that starts from zeros. A language model then remembers the tokens of earlier runs.
		</member>
		<member name="channels_last_io" type="bool" setter="set_channels_last_io" getter="get_channels_last_io" default="false">
			Puts the channels of image inputs and outputs last, which saves a transpose.
		</member>
		<member name="constants" type="Dictionary" setter="set_constants" getter="get_constants" default="{}">
			For an input's name, a number or an array of numbers that takes its place. A single number fills its shape.
		</member>
		<member name="keep_inputs" type="PackedStringArray" setter="set_keep_inputs" getter="get_keep_inputs" default="PackedStringArray()">
			Inputs that also have an initializer are constants, unless they are named here. That value is then their default.
		</member>
		<member name="last_logits" type="bool" setter="set_last_logits" getter="get_last_logits" default="false">
			Computes a language model's logits only for the last token.
		</member>
		<member name="max_bake_work" type="int" setter="set_max_bake_work" getter="get_max_bake_work" default="10000000000">
			The most multiply-adds that the import may spend on constants.
		</member>
		<member name="max_file_bytes" type="int" setter="set_max_file_bytes" getter="get_max_file_bytes" default="67108864">
			The most bytes of the model's file, and of each weight file.
		</member>
		<member name="max_memory" type="int" setter="set_max_memory" getter="get_max_memory" default="268435456">
			The most bytes that the import may take for its work, and separately for all weight files together.
		</member>
		<member name="max_nodes" type="int" setter="set_max_nodes" getter="get_max_nodes" default="20000">
			The most nodes, counting each expansion of a function.
		</member>
		<member name="max_work" type="int" setter="set_max_work" getter="get_max_work" default="500000000">
			Becomes [member SennetModel.max_work].
		</member>
		<member name="max_worker_memory" type="int" setter="set_max_worker_memory" getter="get_max_worker_memory" default="67108864">
			Becomes [member SennetModel.max_worker_memory].
		</member>
		<member name="optimize" type="bool" setter="set_optimize" getter="get_optimize" default="true">
			Fuses layers and chooses their layout. Turn it off only to look for a fault.
		</member>
		<member name="outputs" type="PackedStringArray" setter="set_outputs" getter="get_outputs" default="PackedStringArray()">
			Replaces the file's outputs, and drops all that these do not need. It may name inner values.
		</member>
		<member name="prefer_size" type="bool" setter="set_prefer_size" getter="get_prefer_size" default="false">
			Leaves out the faster ways to convolve that make the weights larger.
		</member>
		<member name="renames" type="Dictionary" setter="set_renames" getter="get_renames" default="{}">
			For the name of an input or an output, its name in the model.
		</member>
		<member name="shapes" type="Dictionary" setter="set_shapes" getter="get_shapes" default="{}">
			For an input's name, an array of its sizes, in the file's axis order. [code]-1[/code] leaves a size as the file has it.
		</member>
		<member name="states" type="Dictionary" setter="set_states" getter="get_states" default="{}">
			For an output's name, the input that a worker feeds it to in the next run.
		</member>
		<member name="weights" type="int" enum="SennetImporter.Weights" setter="set_weights" getter="get_weights" default="0">
			How the weights are stored. Any but [constant WEIGHTS_FLOAT32] rounds them, which changes the results.
		</member>
	</members>
	<constants>
		<constant name="WEIGHTS_FLOAT32" value="0" enum="Weights">
			As in the file.
		</constant>
		<constant name="WEIGHTS_FLOAT16" value="1" enum="Weights">
			Half the space.
		</constant>
		<constant name="WEIGHTS_INT8" value="2" enum="Weights">
			About a quarter of the space.
		</constant>
		<constant name="WEIGHTS_INT4" value="3" enum="Weights">
			About a seventh of the space, for matrix products.
		</constant>
	</constants>
</class>
