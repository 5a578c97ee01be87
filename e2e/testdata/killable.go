package main

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"sync/atomic"
	"syscall"

	"mrfs/internal/testing/faultstore"
)

// With this file laid over cmd/mrfs, mrfs gets SIGKILL just before step $KILL_AT of
// its work, and leaves its pid in the file "killed". A step is a rename, or the
// removal of the commit's journal.
func init() {
	at, _ := strconv.ParseInt(os.Getenv("KILL_AT"), 10, 64)
	dir, _ := os.Getwd()
	var steps atomic.Int64
	stores["file"] = &faultstore.Store{Under: dir, Before: func(op, loc string) {
		if (op == "rename" || op == "remove" && path.Base(loc) == "journal.json") && steps.Add(1) == at {
			_ = os.WriteFile("killed", fmt.Append(nil, os.Getpid()), 0o666)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}}
}
