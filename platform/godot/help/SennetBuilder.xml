<?xml version="1.0" encoding="UTF-8" ?>
<class name="SennetBuilder" inherits="RefCounted">
	<brief_description>
		Puts a model together from files and from single operators.
	</brief_description>
	<description>
		[codeblock]
		var builder := SennetBuilder.new()
		var senses := builder.add_input("senses", [-1, 2])
		var weights := builder.add_constant(genome, [2, 3])
		builder.add_output(builder.add_node("MatMul", [senses, weights]), "muscles")
		var model := SennetImporter.new().import_builder(builder)
		[/codeblock]
		Values and files go by numbers, which mean something only to the builder that gave them. It copies what it is given, and checks nothing: [method SennetImporter.import_builder] reads the files and reports the first error.
	</description>
	<methods>
		<method name="add_buffer">
			<return type="int" />
			<param index="0" name="bytes" type="PackedByteArray" />
			<description>
				As [method add_file], from the contents of a file that needs no weight files.
			</description>
		</method>
		<method name="add_constant">
			<return type="int" />
			<param index="0" name="values" type="Variant" />
			<param index="1" name="shape" type="PackedInt64Array" default="PackedInt64Array()" />
			<param index="2" name="type" type="String" default="&quot;&quot;" />
			<description>
				Adds a number or an array of numbers. Without a [param shape], they are a scalar or a list. Without a [param type], floats become [code]"float32"[/code] and whole numbers keep their width.
			</description>
		</method>
		<method name="add_file">
			<return type="int" />
			<param index="0" name="path" type="String" />
			<description>
				Adds all of an ONNX or [code].nn[/code] file, and returns it as a part. Its inputs are the model's unless they get connected.
				[b]Note:[/b] An exported game holds the baked form of each imported [code].onnx[/code] file, and not the file. Set it to [b]Keep File[/b] in the Import dock.
			</description>
		</method>
		<method name="add_input">
			<return type="int" />
			<param index="0" name="name" type="String" />
			<param index="1" name="shape" type="PackedInt64Array" />
			<param index="2" name="type" type="String" default="&quot;float32&quot;" />
			<description>
				Adds an input. A size of [code]-1[/code] is free.
			</description>
		</method>
		<method name="add_node">
			<return type="int" />
			<param index="0" name="op" type="String" />
			<param index="1" name="inputs" type="PackedInt64Array" />
			<param index="2" name="attributes" type="Dictionary" default="{}" />
			<description>
				Adds an operator of ONNX's opset 26 by its name, and returns its first output. An input of [code]0[/code] is left out.
				An attribute is a number, a string, an array of either, or a result of [method end_subgraph]. [code]"to"[/code] and [code]"dtype"[/code] take the name of a type. A tensor is a [Dictionary] with the arguments of [method add_constant], such as [code]{"values": [1.0]}[/code].
			</description>
		</method>
		<method name="add_node_with_outputs">
			<return type="PackedInt64Array" />
			<param index="0" name="count" type="int" />
			<param index="1" name="op" type="String" />
			<param index="2" name="inputs" type="PackedInt64Array" />
			<param index="3" name="attributes" type="Dictionary" default="{}" />
			<description>
				As [method add_node], with [param count] outputs.
			</description>
		</method>
		<method name="add_output">
			<return type="void" />
			<param index="0" name="value" type="int" />
			<param index="1" name="name" type="String" default="&quot;&quot;" />
			<description>
				Adds an output, by default under the value's own name. Until the first is added, the model has those outputs of its parts that nothing reads.
			</description>
		</method>
		<method name="begin_subgraph">
			<return type="void" />
			<description>
				Until [method end_subgraph], inputs, nodes and outputs make a branch or a loop's body, which can read the values around it.
			</description>
		</method>
		<method name="connect_input">
			<return type="void" />
			<param index="0" name="value" type="int" />
			<param index="1" name="input" type="int" />
			<description>
				Gives an input of a part its value, which must have the type and the sizes that the file declares.
			</description>
		</method>
		<method name="end_subgraph">
			<return type="Dictionary" />
			<description>
				Returns the subgraph, for an attribute of [code]If[/code], [code]Loop[/code] or [code]Scan[/code].
			</description>
		</method>
		<method name="find">
			<return type="int" />
			<param index="0" name="part" type="int" />
			<param index="1" name="name" type="String" />
			<description>
				Returns an input, an output or an inner value of a part, by its name in the file.
			</description>
		</method>
		<method name="get_input">
			<return type="int" />
			<param index="0" name="part" type="int" />
			<param index="1" name="index" type="int" default="0" />
			<description>
				Returns an input of a part, for [method connect_input].
			</description>
		</method>
		<method name="get_output">
			<return type="int" />
			<param index="0" name="part" type="int" />
			<param index="1" name="index" type="int" default="0" />
			<description>
				Returns an output of a part.
			</description>
		</method>
	</methods>
</class>
