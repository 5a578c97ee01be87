// Package protocol is what a task does differently under Hadoop Streaming: how
// its commands' lines become records, and the older names in its environment.
package protocol

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mrfs/internal/base/identity"
	"mrfs/split"
)

// KeyEnd stands between a key and its value where a key may hold any separator.
// No key holds it, since it ends a command's line.
const KeyEnd = "\r"

// Rules are one job's, and are the runner's Conventions for it.
type Rules struct {
	// Output, unless it is zero, is applied to the last stage's stdout.
	Output Lines
	// These, if set, replace KeyEnd in sorted records on their way to a combiner
	// and to the part file.
	CombinerSeparator, ResultSeparator string
	// Lazy leaves out an empty part file, and Discard every part file.
	Lazy, Discard bool
}

func init() { gob.Register(Rules{}) }

// Key is spelled as in version 1 of a job's saved state.
func (r Rules) Key() string { return "Streaming:true, Rules:" + identity.Of(r) }

// OrderSplits puts the largest first, as Hadoop numbers its maps and so their part files.
func (Rules) OrderSplits(splits []split.Split) {
	slices.SortStableFunc(splits, func(a, b split.Split) int { return cmp.Compare(b.Length(), a.Length()) })
}

// Part has the name that Hadoop's old API gives it.
func (r Rules) Part(_ string, index int) (name string, evenIfEmpty bool) {
	return fmt.Sprintf("part-%05d", index), !r.Lazy
}

// CombinerInput puts the combiner's separator after each key.
func (r Rules) CombinerInput(stdin io.Writer) io.Writer { return separated(stdin, r.CombinerSeparator) }

// Reducer drops the output of a reducer that gets no record.
func (Rules) Reducer(feed func(io.Writer) error, stdout io.Writer) (func(io.Writer) error, io.Writer) {
	g := newGate()
	return func(stdin io.Writer) error { return g.feed(stdin, feed) }, g.stdout(stdout)
}

// TornRecords is never nil, since a key or a value of any format may hold a line end.
func (Rules) TornRecords() error { return errTornRecords }

var errTornRecords = errors.New("its records hold line ends, which only Java's IdentityMapper can shuffle; add a -mapper that writes a line a record")

// separated returns a writer to w that puts separator, if set, in place of KeyEnd.
func separated(w io.Writer, separator string) io.Writer {
	if separator == "" {
		return w
	}
	return writerFunc(func(data []byte) (int, error) {
		if _, err := w.Write(bytes.ReplaceAll(data, []byte(KeyEnd), []byte(separator))); err != nil {
			return 0, err
		}
		return len(data), nil
	})
}

// WritePart cuts what write gives into keys and values, and joins them as the output does.
func (r Rules) WritePart(part io.Writer, write func(io.Writer) error) error {
	switch {
	case r.Discard:
		return write(io.Discard)
	case r.Output == Lines{}:
		return write(separated(part, r.ResultSeparator))
	}
	lines := r.Output.NewWriter(part)
	if err := write(lines); err != nil {
		return err
	}
	return lines.Close()
}

// oldVariables are the names that a task's own properties had in Hadoop 1.
var oldVariables = map[string]string{
	"mapreduce_job_id":           "mapred_job_id",
	"mapreduce_job_maps":         "mapred_map_tasks",
	"mapreduce_job_reduces":      "mapred_reduce_tasks",
	"mapreduce_task_id":          "mapred_tip_id",
	"mapreduce_task_attempt_id":  "mapred_task_id",
	"mapreduce_task_partition":   "mapred_task_partition",
	"mapreduce_task_ismap":       "mapred_task_is_map",
	"mapreduce_task_output_dir":  "mapred_work_output_dir",
	"mapreduce_map_input_start":  "map_input_start",
	"mapreduce_map_input_length": "map_input_length",
}

// Environment adds each of a task's variables under its older name.
func (Rules) Environment(env []string) []string {
	all := slices.Clip(env)
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); oldVariables[name] != "" {
			all = append(all, oldVariables[name]+"="+value)
		}
	}
	return all
}
