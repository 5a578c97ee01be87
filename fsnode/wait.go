package fsnode

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// await waits for done, unless the caller gets a signal that is meant to stop it.
func await(ctx context.Context, done <-chan struct{}) syscall.Errno {
	select {
	case <-done:
		return 0
	case <-ctx.Done():
	}
	// The kernel interrupts a call only once, so later signals must be looked for.
	caller, _ := fuse.FromContext(ctx)
	poll := time.NewTicker(50 * time.Millisecond)
	defer poll.Stop()
	for caller != nil && onlyHarmlessSignals(caller.Pid) {
		select {
		case <-done:
			return 0
		case <-poll.C:
		}
	}
	return syscall.EINTR
}

// A shell gets SIGCHLD, and a Go program SIGURG, all the time. Few tools would
// try an open again that failed with EINTR.
const harmlessSignals = 1<<(syscall.SIGCHLD-1) | 1<<(syscall.SIGURG-1) | 1<<(syscall.SIGWINCH-1) |
	1<<(syscall.SIGPROF-1) | 1<<(syscall.SIGCONT-1) | 1<<(syscall.SIGTSTP-1) | 1<<(syscall.SIGSTOP-1)

func onlyHarmlessSignals(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return false
	}
	masks := map[string]uint64{}
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		masks[name], _ = strconv.ParseUint(strings.TrimSpace(value), 16, 64)
	}
	return (masks["SigPnd"]|masks["ShdPnd"])&^masks["SigBlk"]&^harmlessSignals == 0
}

// untilStopped is await as a context, for waits that take one.
func untilStopped(ctx context.Context) (waiting context.Context, done func()) {
	waiting, cancel := context.WithCancel(context.Background())
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer cancel()
		_ = await(ctx, waiting.Done())
	}()
	// go-fuse uses ctx again for another request.
	return waiting, func() { cancel(); <-returned }
}

// detached runs work that is of use only to the caller. If the caller gives up,
// it returns context.Canceled at once, and tells the work to stop.
func detached[T any](ctx context.Context, t *tree, work func(context.Context) (T, error)) (T, error) {
	wanted, cancel := context.WithCancel(t.ctx)
	defer cancel()
	var result, none T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work(wanted)
	}()
	if await(ctx, done) != 0 {
		return none, context.Canceled
	}
	return result, err
}
