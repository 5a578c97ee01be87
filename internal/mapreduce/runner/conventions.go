package runner

import (
	"io"

	"mrfs/split"
)

// Conventions are the points at which a front end, such as Hadoop Streaming's,
// may depart from what mrfs run does. They travel with the tasks, so a type
// that has them must be registered with encoding/gob.
type Conventions interface {
	// Key tells these conventions from others, in what a job stores to be resumed.
	Key() string
	// OrderSplits puts the splits in the order in which their tasks are numbered.
	OrderSplits(splits []split.Split)
	// Environment may add to a task's variables.
	Environment(env []string) []string
	// Part names the file that takes a task's stdout, and says whether it is
	// made even if it stays empty.
	Part(task string, index int) (name string, evenIfEmpty bool)
	// WritePart has write fill that file.
	WritePart(part io.Writer, write func(io.Writer) error) error
	// CombinerInput returns the writer that takes a combiner's sorted records.
	CombinerInput(stdin io.Writer) io.Writer
	// Reducer may stand between a reducer and both its input and its output.
	Reducer(feed func(stdin io.Writer) error, stdout io.Writer) (func(stdin io.Writer) error, io.Writer)
	// TornRecords, if it returns an error, has every record that is shuffled with
	// no mapper checked for line ends, and is what the user is told of one.
	TornRecords() error
}

// ownConventions are those of mrfs run.
type ownConventions struct{}

// Key is how version 1 of the saved state spelled them, and so must never change.
func (ownConventions) Key() string {
	return `Streaming:false, Rules:protocol.Rules{Output:protocol.Lines{Separator:"", KeyFields:0, Join:""}, ` +
		`CombinerSeparator:"", ResultSeparator:"", Lazy:false, Discard:false}`
}

func (ownConventions) OrderSplits([]split.Split) {}

func (ownConventions) Environment(env []string) []string { return env }

func (ownConventions) Part(task string, _ int) (string, bool) { return "part-" + task, false }

func (ownConventions) WritePart(part io.Writer, write func(io.Writer) error) error {
	return write(part)
}

func (ownConventions) CombinerInput(stdin io.Writer) io.Writer { return stdin }

func (ownConventions) Reducer(feed func(io.Writer) error, stdout io.Writer) (func(io.Writer) error, io.Writer) {
	return feed, stdout
}

func (ownConventions) TornRecords() error { return nil }

func (p Program) conventions() Conventions {
	if p.Conventions == nil {
		return ownConventions{}
	}
	return p.Conventions
}
