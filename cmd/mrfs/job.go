package main

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
	"mrfs/split"
	"mrfs/store"
	"mrfs/store/hdfs"
	"mrfs/store/s3"
)

var (
	hadoop  = hdfs.New()
	buckets = s3.New()
	// stores serves every location that a job may name.
	stores = store.Mux{"file": store.Local{}, "hdfs": hadoop, "s3": buckets, "s3a": buckets}
)

// configureStores must come before a process first uses the stores for a job.
func configureStores(j *job.Job) { buckets.SetAnonymous(j.Anonymous) }

// jobHelp ends the description of each command that takes a JOB.
const jobHelp = `

JOB is any mix of PATH arguments (files, directories, quoted globs, or - for stdin),
-i and -o, options, --set and a job file. Sizes take K, M, G and T.`

// jobWithInputs builds a JOB whose PATHs are all of the arguments.
func jobWithInputs(cmd *cobra.Command, flags *job.Flags) (*job.Job, error) {
	j, err := flags.Job(stores, 0, cmd.Flags().NArg())
	if err == nil && len(j.Inputs) == 0 {
		err = job.Usagef("no input given; add a PATH or -i GLOB, or see %s --help", cmd.CommandPath())
	}
	return j, err
}

// makePlan plans a job whose splits go to tools, and prints the warnings.
func makePlan(j *job.Job) (*split.Plan, *split.Opener, error) {
	plan, opener, err := planToRead(j)
	if err == nil {
		warnIfHeadless(plan)
	}
	return plan, opener, err
}

// planToRead is makePlan for a command that may read the splits end to end.
func planToRead(j *job.Job) (*split.Plan, *split.Opener, error) {
	configureStores(j)
	plan, err := j.Plan(stores)
	if err != nil {
		return nil, nil, err
	}
	for _, message := range slices.Concat(j.Warnings, plan.Warnings) {
		warn(message)
	}
	collectSoonerIfLarge(plan)
	return plan, split.NewOpener(stores, warn), nil
}

// collectSoonerIfLarge keeps garbage from doubling the memory of a job whose heap
// is mostly its list of files, as Go's default would let it. $GOGC overrides this.
func collectSoonerIfLarge(plan *split.Plan) {
	const manyFiles, garbagePercent = 50_000, 30
	files := 0
	for _, in := range plan.Inputs {
		files += len(in.Files)
	}
	if files >= manyFiles && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
}

// warnIfHeadless is for commands that hand out single splits.
func warnIfHeadless(plan *split.Plan) {
	if message := plan.Headless(); message != "" {
		warn(message)
	}
}

// takesInputs makes cmd take a JOB that has inputs.
func takesInputs(cmd *cobra.Command, run func(*job.Job) error) *cobra.Command {
	flags := job.Bind(cmd.Flags())
	cmd.Long += jobHelp
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		j, err := jobWithInputs(cmd, flags)
		if err != nil {
			return err
		}
		return run(j)
	}
	return cmd
}

// readsInputs makes cmd take a JOB, and run with its plan.
func readsInputs(cmd *cobra.Command, run func(*split.Plan, *split.Opener) error) *cobra.Command {
	return takesInputs(cmd, func(j *job.Job) error {
		if _, err := openPipes(j, false); err != nil {
			return err
		}
		plan, opener, err := planToRead(j)
		if err != nil {
			return err
		}
		return run(plan, opener)
	})
}

// chosenSplit is the split that --split names.
func chosenSplit(plan *split.Plan, index int) (split.Split, error) {
	if len(plan.Inputs) > 1 {
		return split.Split{}, job.Usagef("--split needs a job with one input, and this has %d", len(plan.Inputs))
	}
	splits := plan.Inputs[0].Splits
	if index < 0 || index >= len(splits) {
		return split.Split{}, job.Usagef("there is no split %d: the plan has %d, numbered from 0", index, len(splits))
	}
	return splits[index], nil
}
