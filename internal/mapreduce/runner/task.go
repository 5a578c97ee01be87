package runner

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"mrfs/internal/base/versioned"
	"mrfs/internal/format/dialect"
	"mrfs/internal/input/pipes"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/outputs"
	"mrfs/split"
)

// A taskKind is the letter that starts a task's name.
type taskKind byte

const (
	mapTask    taskKind = 'm'
	gatherTask taskKind = 'g'
	reduceTask taskKind = 'r'
)

// taskKinds has a row for each: its name, and what an attempt at it does.
var taskKinds = map[taskKind]struct {
	name string
	run  func(*attempt, context.Context) error
}{
	mapTask:    {"map", (*attempt).runMap},
	gatherTask: {"gather", (*attempt).runGather},
	reduceTask: {"reduce", (*attempt).runReduce},
}

func (k taskKind) String() string { return taskKinds[k].name }

// A task and its job's spec are all that a machine needs to make an attempt.
type task struct {
	Kind  taskKind
	Index int
	// Split is nil except in a map task.
	Split   *split.Split
	Attempt int
	// Sifts has the attempt look for the records that its mapper fails on, and go
	// on without them if there are at most MaySkip. Cause is how the mapper failed.
	Sifts   bool
	MaySkip int
	Cause   string
}

// A spec is what the tasks of one stage share.
type spec struct {
	Program
	JobID   string
	Outputs outputs.Tasks
	// OutputDirs must be visible wherever a task runs.
	OutputDirs []string
	// ToStdout keeps the last stage's stdout as a private file.
	ToStdout bool
	// Maps is 0 until a streamed pipe has ended.
	Maps      int
	Gathering gathering
	// InputRows is the inputs' dialect, if they are all CSV of one.
	InputRows dialect.Dialect
	// Memory is each task's share of the shuffle's.
	Memory  int64
	Timeout time.Duration
	// MostBad is how many records the whole job may skip.
	MostBad int
	// Speculates says that another worker may have the same task.
	Speculates bool
	// Dir is the caller's directory, and Tmp theirs for spills.
	Dir, Tmp string
	Files    []File
	// Pipes have been copied to where a cluster's nodes see them.
	Pipes []pipes.Copy
}

// A File is shipped with the tasks, whose commands find it under Name.
type File struct {
	Location, Name string
	Mode           fs.FileMode
}

// An attempt's private files.
const (
	shuffleFile = "shuffle"
	stdoutFile  = "stdout"
)

func taskName(kind taskKind, index int) string { return fmt.Sprintf("%c-%05d", kind, index) }

func (t task) name() string { return taskName(t.Kind, t.Index) }

// source says what the task reads.
func (t task) source() string {
	if t.Kind == gatherTask {
		return "a group of map files"
	}
	if t.Split == nil {
		return fmt.Sprint("partition ", t.Index)
	}
	first := t.Split.Parts[0]
	source := fmt.Sprintf("%s, bytes %d-%d", first.File.Path, first.Start, first.End)
	if more := len(t.Split.Parts) - 1; more > 0 {
		source += ", and " + count(more, "more part")
	}
	return source
}

// A result is committed with a task's files.
type result struct {
	Counters counters
	// Header is what the task's stdout starts with, if it is the input's header.
	Header []byte
	// Notes are of what it wrote: under table its header, and more for a shuffle.
	Notes shuffle.Notes
	// PassesHeader means that its mapper began with its split's header, without table.
	PassesHeader bool
	Skipped      []skippedRecord
	// Cuts tells by which cuts a reducer of a total order took its part.
	Cuts uint32
}

// A report is how an attempt ended. It is only news: what counts is the commit.
type report struct {
	Index, Attempt int
	// Host is empty for this process.
	Host   string
	Stderr string
	// Failure is empty if the task is committed, with Result.
	Failure string
	Result  []byte
	// Final marks a failure that another attempt would repeat, and
	// InputChanged one where the input was not as planned.
	Final, InputChanged bool
	// InCommand marks a failure of the task's first command, and InMapper says that this is a mapper.
	InCommand, InMapper bool
}

// stored covers all that the runner stores or sends.
const stored = versioned.Format(1)

// changedInput is a report's failure, made a [split.ErrChanged] again.
type changedInput string

func (e changedInput) Error() string { return string(e) }

func (changedInput) Unwrap() error { return split.ErrChanged }
