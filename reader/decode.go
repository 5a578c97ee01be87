package reader

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mrfs/internal/codec"
	"mrfs/internal/mapreduce/shell"
)

// A decodeRun is the option decode's command, at work on one file.
type decodeRun struct {
	stdout *io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
	// head is all that has been read from stdout, or nil once that is more than maxReplay.
	head []byte
}

// A file's start is read more than once: for its line ends, for its header, and
// then for its records. So that a slow command need not start over each time, a run
// that was left near its start waits a moment for the next reader, which hears the start again.
const (
	maxReplay    = 1 << 20
	replayWindow = 2 * time.Second
)

// waitingRuns has a slot for each run that waits, in the whole process.
var waitingRuns = make(chan struct{}, 4*runtime.GOMAXPROCS(0))

// A decodeCommand starts the runs on one file.
type decodeCommand struct {
	mu      sync.Mutex
	waiting *decodeRun
	// sniffed is set once the file's start is known, and no run need wait any more.
	sniffed atomic.Bool
}

// open gives the command's output from its start. Reading fails at the end if the command has.
func (c *decodeCommand) open(script string, src Source) io.ReadCloser {
	run := c.take(nil)
	if run == nil {
		run = startDecode(script, src)
	}
	return &decodeReader{command: c, run: run, replay: run.head, last: c.sniffed.Load()}
}

// take removes the waiting run, if it is the one named or none is named.
func (c *decodeCommand) take(only *decodeRun) *decodeRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.waiting
	if run == nil || only != nil && run != only {
		return nil
	}
	c.waiting = nil
	<-waitingRuns
	return run
}

// keep lets a run wait for the next reader, if there is room.
func (c *decodeCommand) keep(run *decodeRun) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting != nil {
		return false
	}
	select {
	case waitingRuns <- struct{}{}:
	default:
		return false
	}
	c.waiting = run
	time.AfterFunc(replayWindow, func() {
		if c.take(run) != nil {
			run.stop()
		}
	})
	return true
}

func startDecode(script string, src Source) *decodeRun {
	ctx, cancel := context.WithCancel(context.Background())
	stdout, written := io.Pipe()
	run := &decodeRun{stdout: stdout, cancel: cancel, done: make(chan struct{}), head: []byte{}}
	var stderr lastWords
	command := shell.Command{Script: script, Env: os.Environ(), Stdout: written, Stderr: &stderr}
	command.Feed = func(stdin *shell.Stdin) error {
		_, err := io.CopyBuffer(stdin, codec.Section(src.Data, 0, src.Size), make([]byte, 128<<10))
		return err
	}
	go func() {
		defer close(run.done)
		err := command.Run(ctx)
		if err != nil {
			err = fmt.Errorf("decode %q failed: %w%s", script, err, stderr.String())
		}
		_ = written.CloseWithError(err) // it cannot fail
	}()
	return run
}

func (r *decodeRun) stop() {
	r.cancel()
	_ = r.stdout.Close() // it cannot fail
	<-r.done
}

// A decodeReader is one reading of a run.
type decodeReader struct {
	command *decodeCommand
	run     *decodeRun
	replay  []byte
	// last means that the reader is not a mere look at the file's start.
	last, failed bool
}

func (d *decodeReader) Read(p []byte) (int, error) {
	if len(d.replay) > 0 {
		n := copy(p, d.replay)
		d.replay = d.replay[n:]
		return n, nil
	}
	n, err := d.run.stdout.Read(p)
	d.failed = ignoreEOF(err) != nil
	if d.run.head != nil && len(d.run.head)+n <= maxReplay {
		d.run.head = append(d.run.head, p[:n]...)
	} else {
		d.run.head = nil
	}
	return n, err
}

func (d *decodeReader) Close() error {
	if d.failed || d.last || d.run.head == nil || !d.command.keep(d.run) {
		d.run.stop()
	}
	return nil
}

// lastWords keeps the end of what a command writes to stderr.
type lastWords struct{ text []byte }

func (l *lastWords) Write(p []byte) (int, error) {
	const most = 400
	l.text = append(l.text, p...)
	l.text = bytes.Clone(l.text[max(len(l.text)-most, 0):])
	return len(p), nil
}

// String is one line that can follow an error's text.
func (l *lastWords) String() string {
	if words := strings.Fields(string(l.text)); len(words) > 0 {
		return ": " + strings.Join(words, " ")
	}
	return ""
}
