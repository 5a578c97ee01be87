package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mrfs/internal/input/pipes"
	"mrfs/internal/mapreduce/engine"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
)

// mainOutput takes the last stage's stdout.
const mainOutput = "main"

// On a cluster the workers are a guess, so a large input gets a reducer for each so many bytes.
const bytesPerReducer = 4 << 30

// A MapReduce is a job that is planned and ready to run.
type MapReduce struct {
	Options
	Program
	Plan *split.Plan
	// Pipes are those among the plan's files, or nil. On a cluster none may be streamed.
	Pipes *pipes.Set
	// Outputs also gives the job its store and its directory for spills.
	Outputs outputs.Config
	// HomeOnHDFS returns the user's directory there.
	HomeOnHDFS func() (string, error)
	// WorkFlags go to [WorkCommand], which needs them before it can read its order.
	WorkFlags []string
	// Advise, if set, tells what in a plan would slow the job, for the summary.
	Advise func(*split.Plan) []string
}

// A Program is what a job does to its records. A resumed job must have the same.
type Program struct {
	// Mappers holds a command for each input that has one, by the input's name.
	Mappers map[string]string
	Shuffle shuffle.Options
	// Env is added to the commands' environment.
	Env []string
	// Conventions are nil for those of mrfs run.
	Conventions Conventions `identity:"-"`
}

func (p Program) shuffles() bool {
	return p.Shuffle.Reduce != "" || p.Shuffle.Reducers > 0 || p.Shuffle.Implied()
}

// Workers is how many tasks to plan for at once.
func (o Options) Workers() (int, error) {
	kind, err := engine.Named(o.Engine)
	return cmp.Or(o.Jobs, kind.Workers), err
}

// Remote reports whether tasks run on other machines.
func (o Options) Remote() bool {
	kind, _ := engine.Named(o.Engine)
	return kind.Remote
}

// Validate reports a wrong call.
func (j MapReduce) Validate() error {
	kind, err := engine.Named(j.Engine)
	switch s := j.Shuffle; {
	case err != nil:
		return err
	case len(j.EngineArgs) > 0 && !kind.Remote:
		return errors.New("engine-arg is for a cluster; add --engine")
	case j.Resume && len(j.Outputs.Outputs) == 0:
		return errors.New("resume needs an output, where finished tasks are kept; add -o DIR")
	case !j.shuffles() && (s.Combiner != "" || s.KeyFields > 0):
		return errors.New("combiner and key-fields are for a shuffle; add --reduce or --reducers")
	}
	for _, in := range j.Plan.Inputs {
		switch {
		case shuffle.Options{Reduce: j.Mappers[in.Name]}.Builtin():
			return fmt.Errorf("%s is a reducer; give it to --reduce", j.Mappers[in.Name])
		case j.table() && j.Mappers[in.Name] == "" && in.Reader.Header != "repeat":
			return fmt.Errorf("input %s: under --table, rows with no --map keep their header; leave out --header %s", in.Name, in.Reader.Header)
		case !j.shuffles() || j.Mappers[in.Name] != "":
		case in.Reader.RecordEnd() == "":
			return fmt.Errorf("input %s: records of the format %s have no end to shuffle them by; add a --map that writes lines", in.Name, in.Reader.Format)
		case in.Reader.RecordLines > 1 && !j.Shuffle.NUL:
			return fmt.Errorf("input %s: %w", in.Name, errTornRecords)
		}
	}
	for i, file := range j.Files {
		name := filepath.Base(file)
		if slices.ContainsFunc(j.Files[:i], func(other string) bool { return other != file && filepath.Base(other) == name }) {
			return fmt.Errorf("two files to ship are named %s; rename one", name)
		}
	}
	return nil
}

// shippedFiles returns the absolute paths of the files to ship.
func (j MapReduce) shippedFiles() ([]File, error) {
	files := slices.Clone(j.Shipped)
	for _, typed := range j.Files {
		path, err := filepath.Abs(typed)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is not a file; name each file with its own --file", typed)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot ship: %w", err)
		}
		if file := (File{path, filepath.Base(path), info.Mode().Perm()}); !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, nil
}

func (j MapReduce) toStdout() bool {
	return !slices.ContainsFunc(j.Outputs.Outputs, func(o outputs.Output) bool { return o.Name == mainOutput })
}

// reducers is 0 without a shuffle.
func (j MapReduce) reducers(kind engine.Kind) int {
	switch {
	case !j.shuffles() || j.Shuffle.Reducers > 0:
		return j.Shuffle.Reducers
	case j.toStdout():
		return 1
	}
	n := int64(cmp.Or(j.Jobs, kind.Workers))
	if kind.Remote {
		var size int64
		for _, in := range j.Plan.Inputs {
			size += in.StoredSize()
		}
		n = max(n, size/bytesPerReducer)
	}
	return int(min(n, shuffle.MaxReducers))
}

// readerFor returns the options by which an input's tasks read it. Records that
// are shuffled with no mapper need a line's end, and no header.
func (j MapReduce) readerFor(in *split.InputPlan) *reader.Options {
	options := in.Reader
	if !j.shuffles() || j.Mappers[in.Name] != "" {
		return &options
	}
	if options.Delimiter != "" {
		options.Terminator = cmp.Or(options.Terminator, "\n")
	}
	if j.table() {
		return &options
	}
	return split.Split{Reader: &options}.WithoutHeader().Reader
}

// mapTasks has a task for each split in the plan.
func (j MapReduce) mapTasks() []task {
	var splits []split.Split
	for _, in := range j.Plan.Inputs {
		options := j.readerFor(in)
		for _, s := range in.Splits {
			s.Reader = options
			splits = append(splits, s)
		}
	}
	j.conventions().OrderSplits(splits)
	tasks := make([]task, len(splits))
	for i := range splits {
		tasks[i] = task{Kind: mapTask, Index: i, Split: &splits[i]}
	}
	return tasks
}
