// Package interrupt lets a signal stop a job, but only while its commit can be
// called off. After that the job runs to its end, so that its exit status is true.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// TooLate is what to tell a user whose signal came during the commit.
const TooLate = "the signal came too late to stop the commit"

// Catch returns the signals that ask the process to end, but for a SIGHUP that is
// ignored, as under nohup. It also keeps a write to a closed stdout or stderr from
// killing the process, since the Ctrl-C that reaches us has reached their reader too.
func Catch() chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

type guard struct {
	mu       sync.Mutex
	shielded bool
}

type guardKey struct{}

// ErrInterrupted is the cause that a signal gives.
var ErrInterrupted = errors.New("interrupted; nothing was published")

// Watch returns a context that the first signal ends. A second one kills the
// process. After [Shield] neither does, and say is called once instead.
func Watch(say func(string)) context.Context { return new(guard).watch(say) }

// Ignore is Watch and Shield at once.
func Ignore(say func(string)) { (&guard{shielded: true}).watch(say) }

func (g *guard) watch(say func(string)) context.Context {
	ctx, cancel := context.WithCancelCause(context.WithValue(context.Background(), guardKey{}, g))
	signals := Catch()
	go func() {
		<-signals
		g.mu.Lock()
		tooLate := g.shielded
		if !tooLate {
			cancel(ErrInterrupted)
			signal.Stop(signals)
		}
		g.mu.Unlock()
		if tooLate {
			say(TooLate)
		}
	}()
	return ctx
}

// Shield is the last chance to stop: it returns the cause if ctx has ended. If not,
// and ctx comes from [Watch], no signal has any effect from now on.
func Shield(ctx context.Context) error {
	if g, watched := ctx.Value(guardKey{}).(*guard); watched {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.shielded = ctx.Err() == nil
	}
	return context.Cause(ctx)
}
