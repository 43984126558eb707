// Aims two catapults from C#. In an engine, the set-up goes in Start or _Ready, and the runs in Update or _Process.
using System;
using System.IO;

static class Program
{
    static int Main(string[] args)
    {
        try
        {
            Aim(File.ReadAllBytes(args.Length > 0 ? args[0] : "catapult.sennet"));
            return 0;
        }
        catch (Exception error) when (error is Sennet.SennetException || error is IOException)
        {
            Console.Error.WriteLine("error: " + error.Message);
            return 1;
        }
    }

    static void Aim(byte[] asset)
    {
        using (var model = new Sennet.Model(asset))
        using (var worker = new Sennet.Worker(model))
        {
            float[] targets = { 60, 5, 30, 0 };
            var angles = new float[2];
            int angle = model.FindOutput("angle");
            worker.SetInput(model.FindInput("target"), targets, 2, 2);

            worker.Run();
            worker.CopyOutput(angle, angles);
            Console.WriteLine(FormattableString.Invariant($"Aim at {angles[0]:F1} and {angles[1]:F1} degrees"));

            // The array stays bound. This run is cut into steps, as it would be over frames.
            targets[2] = 80;
            while (!worker.Step(TimeSpan.FromMilliseconds(1))) { }
            worker.CopyOutput(angle, angles);
            Console.WriteLine(FormattableString.Invariant($"Then at {angles[1]:F1} degrees"));
        }
    }
}
