// Package progress shares stderr between messages and a progress bar.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// A Display is safe for concurrent use.
type Display struct {
	stderr io.Writer
	status atomic.Value

	mu       sync.Mutex
	progress *mpb.Progress
	bar      *mpb.Bar
}

// New shows no bar yet.
func New(stderr io.Writer) *Display { return &Display{stderr: stderr} }

// IsTerminal reports whether w is one.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Unknown is a number of steps for a bar that only counts them.
const Unknown = -1

// ShowBar draws a bar of so many steps until hide is called, if stderr is a terminal.
func (d *Display) ShowBar(name string, steps int) (hide func()) {
	if steps == 0 || !IsTerminal(d.stderr) {
		return func() {}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.status.Store("")
	d.progress = mpb.New(mpb.WithOutput(d.stderr), mpb.WithWidth(60))
	status := mpb.BarFillerFunc(func(w io.Writer, at decor.Statistics) error {
		_, err := fmt.Fprintln(w, runewidth.Truncate(d.status.Load().(string), at.AvailableWidth, "…"))
		return err
	})
	counter := decor.CountersNoUnit("%d/%d")
	if steps == Unknown {
		counter = decor.CurrentNoUnit("%d")
	}
	// Made without a total, the bar never completes: it passes on messages until it is hidden.
	d.bar = d.progress.AddBar(0, mpb.BarBtmExtender(status),
		mpb.PrependDecorators(decor.Name(name+" "), counter),
		mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	d.bar.SetTotal(int64(steps), false)
	return d.hideBar
}

func (d *Display) hideBar() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.bar.Abort(true)
	d.progress.Wait()
	d.progress, d.bar = nil, nil
}

// Step moves the bar on, if there is one.
func (d *Display) Step() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bar != nil {
		d.bar.Increment()
	}
}

// SetStatus sets the line under the bar.
func (d *Display) SetStatus(line string) { d.status.Store(line) }

// Print writes a line above the bar.
func (d *Display) Print(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.progress != nil {
		fmt.Fprintln(d.progress, line)
	} else {
		fmt.Fprintln(d.stderr, line)
	}
}
