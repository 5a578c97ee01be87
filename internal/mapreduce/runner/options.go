// Package runner runs a whole MapReduce: it turns a plan into tasks, has an
// engine start them, tries failed ones again and commits the outputs.
package runner

import "time"

// Options say how a job's tasks are run. A resumed job may have others.
type Options struct {
	// Jobs is how many tasks run at once; 0 is the engine's default.
	Jobs int
	// Retries is how often a failed task is tried again; -1 is the engine's default.
	Retries int
	// Timeout limits each attempt; 0 is no limit.
	Timeout time.Duration
	// Resume goes on with the plan and finished tasks of a failed job.
	Resume bool
	// Engine names where tasks run; empty is "local".
	Engine string
	// EngineArgs are passed to the engine's submit command.
	EngineArgs []string
	// Files are shipped with the tasks.
	Files []string
	// Shipped are further such files, already found.
	Shipped []File
	// SkipsBad has a job go on without up to MostBad records that a mapper fails on.
	SkipsBad bool
	MostBad  int
	// Speculate gives a task that lags on a cluster a second attempt.
	Speculate bool
	// Replay names a task whose input is to be printed, in place of running the job.
	Replay string
	// DryRun prints the plan and runs nothing.
	DryRun bool
	// Quiet leaves out the summary.
	Quiet bool
}
