package runner

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"mrfs/internal/printable"
)

// A display shares stderr between messages and a progress bar. It is safe for
// concurrent use.
type display struct {
	stderr io.Writer
	status atomic.Value
	warned sync.Map

	mu       sync.Mutex
	progress *mpb.Progress
	bar      *mpb.Bar
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (d *display) showBar(phase string, tasks int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.status.Store("")
	d.progress = mpb.New(mpb.WithOutput(d.stderr), mpb.WithWidth(60))
	status := mpb.BarFillerFunc(func(w io.Writer, at decor.Statistics) error {
		_, err := fmt.Fprintln(w, runewidth.Truncate(d.status.Load().(string), at.AvailableWidth, "…"))
		return err
	})
	// Made without a total, the bar never completes: it passes on messages until it is hidden.
	d.bar = d.progress.AddBar(0, mpb.BarBtmExtender(status),
		mpb.PrependDecorators(decor.Name(phase+" "), decor.CountersNoUnit("%d/%d")),
		mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	d.bar.SetTotal(int64(tasks), false)
}

func (d *display) hideBar() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bar.Abort(true)
	d.progress.Wait()
	d.progress, d.bar = nil, nil
}

func (d *display) finishOne() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bar != nil {
		d.bar.Increment()
	}
}

func (d *display) setStatus(task, status string) {
	d.status.Store(task + ": " + printable.String(status))
}

func (d *display) print(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.progress != nil {
		fmt.Fprintln(d.progress, line)
	} else {
		fmt.Fprintln(d.stderr, line)
	}
}

func (d *display) say(message string) { d.print("mrfs: " + printable.String(message)) }

// warn says each warning once.
func (d *display) warn(message string) {
	if _, said := d.warned.LoadOrStore(message, true); !said {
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
		d.print(task + ": " + strings.Join(fields, "\t"))
	}
}

func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(len(lines)-n, 0):], "")
}
