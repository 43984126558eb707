// Aims two catapults from C#: the Program.cs of a console project that has the Sennet package (see docs/csharp.md). In
// an engine, the set-up goes in Start or _Ready, and the runs in Update or _Process.
using System;
using Sennet;

try
{
    using Model model = Importer.Import(args.Length > 0 ? args[0] : "catapult.onnx");
    using var worker = new Worker(model);
    int angle = model.FindOutput("angle");

    float[] targets = { 60, 5, 30, 0 }; // metres away, metres up
    worker.SetInput(model.FindInput("target"), targets, new Shape(2, 2));
    worker.Run(); // Or Start(), then Step(budget) once a frame.
    foreach (float degrees in worker.Output<float>(angle)) Console.WriteLine($"Aim at {degrees} degrees");
    return 0;
}
catch (SennetException error)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}
