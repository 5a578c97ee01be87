package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mrfs/internal/testing/faultstore"
)

// With this file laid over cmd/mrfs, $SIGNAL_AT sends signals just before one of the
// store's calls. It reads "FROM N SIGNAL TIMES WHOM": the Nth change, counting from the
// first call that holds the text FROM. WHOM is self, parent, both, or a file with a pid.
// The file "signalled" gets the pid of the process that made the call.
func init() {
	var from, whom string
	var at, signal, times int64
	if n, _ := fmt.Sscan(os.Getenv("SIGNAL_AT"), &from, &at, &signal, &times, &whom); n == 0 || os.Args[1] != "run" && os.Args[1] != "serve-mount" {
		return
	}
	dir, _ := os.Getwd()
	parent := os.Getppid()
	var counting atomic.Bool
	var calls atomic.Int64
	stores["file"] = &faultstore.Store{Under: dir, Before: func(op, loc string) {
		if strings.Contains(op+":"+strings.TrimPrefix(loc, dir), from) {
			counting.Store(true)
		}
		if !counting.Load() || !strings.Contains("mkdir create rename remove lock release", op) || calls.Add(1) != at {
			return
		}
		pids := map[string][]int{"self": {os.Getpid()}, "parent": {parent}, "both": {parent, os.Getpid()}}[whom]
		if pids == nil {
			text, _ := os.ReadFile(whom)
			pids = make([]int, 1)
			if _, err := fmt.Sscan(string(text), &pids[0]); err != nil {
				panic(err)
			}
		}
		_ = os.WriteFile("signalled", fmt.Append(nil, os.Getpid()), 0o666)
		for range times {
			for _, pid := range pids {
				_ = syscall.Kill(pid, syscall.Signal(signal))
			}
			time.Sleep(10 * time.Millisecond) // for it to take effect, though no test relies on that
		}
	}}
}
