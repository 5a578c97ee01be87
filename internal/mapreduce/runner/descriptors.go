package runner

import (
	"fmt"

	"golang.org/x/sys/unix"

	"mrfs/internal/mapreduce/shell"
)

// fitDescriptors lowers the number of local workers to what the limit on open files
// allows, and says so. Otherwise the job would fail at some later task, after hours.
func (r *run) fitDescriptors() {
	var limit unix.Rlimit
	if r.engine.Remote || unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	// Go has raised the soft limit to the hard one.
	allowed := int(min(limit.Cur, 1<<30))
	// The job's own are its locks, and the files that merges and routing keep open.
	forJob, forTask := 16+min(allowed/4, 96), r.descriptorsForTask()
	atOnce := min(r.workers(), max(len(r.mapTasks()), r.reducers(r.engine)))
	if r.Pipes.Streaming() {
		atOnce = r.workers()
	}
	if fitting := max((allowed-forJob)/forTask, 1); fitting < atOnce {
		r.display.warn(fmt.Sprintf("-j %d needs about %d open files and the limit is %d, so only %s will run at once; raise ulimit -n, or lower -j",
			r.workers(), forJob+atOnce*forTask, allowed, count(fitting, "task")))
		r.mostWorkers = fitting
	}
}

func (r *run) descriptorsForTask() int {
	// A task has its input, its scratch directory's lock, and a file or two for each output.
	n := 3 + 2*len(r.Outputs.Outputs)
	if r.hasMappers() || r.Shuffle.Reduce != "" && !r.Shuffle.Builtin() {
		n += shell.Descriptors
	}
	if r.Shuffle.Combiner != "" {
		n += shell.Descriptors
	}
	return n
}
