package runner

import (
	"io"
	"slices"
	"strings"

	"mrfs/internal/base/warning"
	"mrfs/internal/cli/printable"
	"mrfs/internal/cli/progress"
)

// A display words what a job says on stderr. It is safe for concurrent use.
type display struct {
	*progress.Display
	warned warning.Set
}

// newDisplay will not repeat the warnings that planning has given.
func newDisplay(stderr io.Writer, given []string) *display {
	d := &display{Display: progress.New(stderr)}
	for _, message := range given {
		d.warned.Add(message)
	}
	return d
}

func (d *display) setStatus(task, status string) { d.SetStatus(task + ": " + printable.String(status)) }

func (d *display) say(message string) { d.Print("mrfs: " + printable.String(message)) }

// warn says each warning once.
func (d *display) warn(message string) {
	if d.warned.Add(message) {
		d.say("warning: " + message)
	}
}

// quote shows a task's stderr, each line under the task's name.
func (d *display) quote(task, stderr string) {
	for line := range strings.Lines(stderr) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, field := range fields {
			fields[i] = printable.String(field)
		}
		d.Print(task + ": " + strings.Join(fields, "\t"))
	}
}

func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(len(lines)-n, 0):], "")
}
