// Package protocol is what a task does differently under Hadoop Streaming: how
// its commands' lines become records, and the older names in its environment.
package protocol

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// KeyEnd stands between a key and its value where a key may hold any separator.
// No key holds it, since it ends a command's line.
const KeyEnd = "\r"

// Rules are a job's; the zero value changes nothing. They are fit for encoding/gob.
type Rules struct {
	// Output, unless it is zero, is applied to the last stage's stdout.
	Output Lines
	// These, if set, replace KeyEnd in sorted records on their way to a combiner
	// and to the part file.
	CombinerSeparator, ResultSeparator string
	// Lazy leaves out an empty part file, and Discard every part file.
	Lazy, Discard bool
}

// Separated returns a writer to w that puts separator, if set, in place of KeyEnd.
func Separated(w io.Writer, separator string) io.Writer {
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

// Write has the job's last stage write a part file.
func (r Rules) Write(part io.Writer, stage func(io.Writer) error) error {
	switch {
	case r.Discard:
		return stage(io.Discard)
	case r.Output == Lines{}:
		return stage(Separated(part, r.ResultSeparator))
	}
	lines := r.Output.NewWriter(part)
	if err := stage(lines); err != nil {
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

// WithOldNames adds each of a task's variables under its older name.
func WithOldNames(env []string) []string {
	all := slices.Clip(env)
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); oldVariables[name] != "" {
			all = append(all, oldVariables[name]+"="+value)
		}
	}
	return all
}
