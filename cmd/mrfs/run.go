package main

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"mrfs/internal/base/interrupt"
	"mrfs/internal/cli/inspect"
	"mrfs/internal/cli/job"
	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/output/route"
	"mrfs/split"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a whole MapReduce of shell commands",
		Long: `Run a mapper on each split and, with --reduce or --reducers, shuffle their lines to
reducers. The last stage's stdout goes to the output main, or else to stdout. A file
written as $MRFS_OUT/NAME/BASE goes to the output NAME. No FUSE is needed.` + jobHelp,
		Example: `  mrfs run 'logs/*.gz' --map 'grep ERROR'
  mrfs run 'books/*.gz' --map 'tr -cs A-Za-z "\n"' --reduce :count -o counts
  mrfs run big.csv --table --key-by city --reduce ':sum amount'
  mrfs run big.csv --table -o by-city --route '{col:city}.csv'
  mrfs run /shared/logs --map ./parse.py --file parse.py --reduce :sum -o /shared/sums --engine slurm`,
		Annotations: map[string]string{commonFlags: "map reduce out table key-by sort jobs split-size if-exists head"},
	}
	flags := job.Bind(cmd.Flags(), job.Shuffle, job.Run)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		j, err := jobWithInputs(cmd, flags)
		if err != nil {
			return err
		}
		return runJob(j, runner.Program{Mappers: j.Mappers, Shuffle: j.Shuffle})
	}
	return cmd
}

// runJob plans j's inputs and runs the program on them.
func runJob(j *job.Job, program runner.Program) error {
	workers, err := j.Run.Workers()
	if err != nil {
		return job.UsageError{Err: err}
	}
	for i := range j.Inputs {
		j.Inputs[i].Workers = workers
	}
	piped, err := openPipes(j, !j.Run.Remote() && j.Run.Replay == "")
	if err != nil {
		return err
	}
	j.Writes = !j.Run.DryRun
	plan, opener, err := makePlan(j)
	if err != nil {
		return err
	}
	program.Shuffle.Rows = j.Shuffle.Rows
	config, err := outputsConfig(j, plan, opener)
	if err != nil {
		return err
	}
	config.Mapped = len(program.Mappers) > 0 || program.Shuffle.Reduce != ""
	whole := runner.MapReduce{Options: j.Run, Program: program, Plan: plan, Pipes: piped, Outputs: config, HomeOnHDFS: hadoop.Home}
	if j.Anonymous {
		whole.WorkFlags = []string{"--anonymous"}
	}
	whole.Advise = func(plan *split.Plan) []string { return inspect.IdleAdvice(plan, stores, workers) }
	if err := whole.Validate(); err != nil {
		return job.UsageError{Err: err}
	}
	route.LimitMemory(j.Shuffle.Memory)
	err = whole.Run(interrupt.Watch(say), os.Stdout, os.Stderr)
	if errors.Is(err, syscall.EPIPE) && (len(j.Outputs) == 0 || j.Run.DryRun || j.Run.Replay != "") {
		return exitStatus(128 + syscall.SIGPIPE)
	}
	return withReplay(err, whole, j)
}

// workCommand is what an engine starts on a cluster's nodes.
func workCommand() *cobra.Command {
	var j job.Job
	cmd := &cobra.Command{
		Use:    runner.WorkCommand + " ROUND INDEX",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			configureStores(&j)
			return runner.Work(interrupt.Watch(say), stores, args[0], args[1])
		},
	}
	cmd.Flags().BoolVar(&j.Anonymous, "anonymous", false, "")
	return cmd
}
