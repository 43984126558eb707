<?xml version="1.0" encoding="UTF-8" ?>
<class name="SennetModel" inherits="Resource">
	<brief_description>
		A neural network, imported from an ONNX file.
	</brief_description>
	<description>
		Put an [code].onnx[/code] or [code].sennet[/code] file into the project, and [method @GDScript.load] gives its model. The Import dock has the options that [SennetImporter] describes. Any number of workers, on any threads, can share one model.
		[codeblock]
		var model: SennetModel = load("res://catapult.onnx")
		var worker := model.create_worker()
		worker.set_input("target", [60.0, 5.0])
		worker.run()
		print(worker.get_output("angle"))
		[/codeblock]
	</description>
	<methods>
		<method name="create_worker" qualifiers="const">
			<return type="SennetWorker" />
			<param index="0" name="threads" type="int" default="0" />
			<param index="1" name="state_capacity" type="int" default="0" />
			<description>
				Returns a new worker, or logs an error and returns [code]null[/code].
				Up to [param threads] threads share a large run: the calling one, and those of [WorkerThreadPool]. [code]0[/code] means one for each core, up to four. Small runs stay on the calling thread. The number does not change the results.
				For a language model that was imported with [member SennetImporter.auto_state], [param state_capacity] is how many tokens it can remember. [code]0[/code] means 2,048, or the model's own limit if that is less.
			</description>
		</method>
		<method name="get_constant" qualifiers="const">
			<return type="PackedFloat32Array" />
			<param index="0" name="name" type="String" />
			<description>
				Returns an output that never changes, or a small named constant that no node reads. It is empty if there is none of that name.
			</description>
		</method>
		<method name="get_input_names" qualifiers="const">
			<return type="PackedStringArray" />
			<description>
				Returns the names of the inputs, in the file's order.
			</description>
		</method>
		<method name="get_input_shape" qualifiers="const">
			<return type="PackedInt64Array" />
			<param index="0" name="name" type="String" />
			<description>
				Returns the input's sizes, with [code]-1[/code] for a free one. It is empty for a single number, and if the model does not say.
			</description>
		</method>
		<method name="get_input_type" qualifiers="const">
			<return type="String" />
			<param index="0" name="name" type="String" />
			<description>
				Returns the type of the input's elements, such as [code]"float32"[/code], [code]"int64"[/code] or [code]"bool"[/code].
			</description>
		</method>
		<method name="get_metadata" qualifiers="const">
			<return type="Dictionary" />
			<description>
				Returns the file's metadata, and [code]onnx.producer[/code], [code]onnx.opset[/code] and [code]onnx.nodes[/code]. Keys and values are strings.
			</description>
		</method>
		<method name="get_output_names" qualifiers="const">
			<return type="PackedStringArray" />
			<description>
				Returns the names of the outputs, in the file's order.
			</description>
		</method>
		<method name="get_output_shape" qualifiers="const">
			<return type="PackedInt64Array" />
			<param index="0" name="name" type="String" />
			<description>
				Returns the output's sizes, with [code]-1[/code] for one that depends on the inputs. [method SennetWorker.get_output_shape] gives those of a run.
			</description>
		</method>
		<method name="get_output_type" qualifiers="const">
			<return type="String" />
			<param index="0" name="name" type="String" />
			<description>
				Returns the type of the output's elements, as [method get_input_type] does.
			</description>
		</method>
		<method name="get_warnings" qualifiers="const">
			<return type="PackedStringArray" />
			<description>
				Returns the warnings of the import.
			</description>
		</method>
		<method name="is_state" qualifiers="const">
			<return type="bool" />
			<param index="0" name="input" type="String" />
			<description>
				Returns [code]true[/code] if a worker feeds this input itself, from an output of the run before. See [member SennetImporter.auto_state].
			</description>
		</method>
	</methods>
	<members>
		<member name="asset" type="PackedByteArray" setter="set_asset" getter="get_asset" default="PackedByteArray()">
			The baked model: the contents of a [code].sennet[/code] file. Reading it makes a copy. Setting it to damaged bytes logs an error and changes nothing. Existing workers keep the model that they were made from.
		</member>
		<member name="max_work" type="int" setter="set_max_work" getter="get_max_work" default="2000000000000">
			The most multiply-adds of one run of each new worker. An import sets it to [member SennetImporter.max_work].
		</member>
		<member name="max_worker_memory" type="int" setter="set_max_worker_memory" getter="get_max_worker_memory" default="4294967296">
			The most bytes that each new worker may hold, beside its copies of the inputs. An import sets it to [member SennetImporter.max_worker_memory].
		</member>
		<member name="summary" type="String" setter="" getter="get_summary" default="&quot;&quot;">
			A line for each input and output, with its type and shape. It cannot be set.
		</member>
	</members>
</class>
