package runner

import (
	"cmp"
	"context"
	"errors"
	"io"

	"mrfs/internal/mapreduce/shell"
)

// A commandFailure is a command's own: it ended badly, or took too long. A
// failure to read its input or to take its output is not one.
type commandFailure struct{ error }

func (f commandFailure) Unwrap() error { return f.error }

// command runs one of the job's shell commands.
func (a *attempt) command(ctx context.Context, script string, feed func(*shell.Stdin) error, stdout io.Writer) error {
	if a.replayTo != nil {
		return a.replayInput(ctx, feed)
	}
	env, err := a.environment()
	if err != nil {
		return err
	}
	outDir, err := a.files.OutDir()
	if err != nil {
		return err
	}
	var feedErr error
	out, stderr := &watchedWriter{w: stdout}, &stderrWriter{log: a.log}
	err = shell.Command{
		Script: script, Dir: a.workDir, Env: env, Stdout: out, Stderr: stderr, OutDir: outDir, Warn: a.warn, Status: a.log.onStatus,
		Feed: func(stdin *shell.Stdin) error {
			feedErr = feed(stdin)
			return feedErr
		},
	}.Run(ctx)
	if err != nil && (ctx.Err() != nil || !errors.Is(err, feedErr) && !errors.Is(err, out.err)) {
		err = commandFailure{err}
	}
	return cmp.Or(err, stderr.flush())
}

// A watchedWriter remembers its last error.
type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}
